package cdc_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/cdc"
)

func TestCovers(t *testing.T) {
	const one, two = "11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222"
	at := func(server, file string, offset uint32, gtids string) cdc.Position {
		return cdc.Position{Server: server, File: file, Offset: offset, GTIDs: gtids}
	}
	for name, c := range map[string]struct {
		earlier, later cdc.Position
		related        bool
	}{
		"offset":            {at(one, "b.000001", 4, ""), at(one, "b.000001", 9, ""), true},
		"seventh digit":     {at(one, "b.999999", 9, ""), at(one, "b.1000000", 4, ""), true},
		"GTIDs turned on":   {at(one, "b.000001", 4, ""), at(one, "b.000002", 4, one+":1"), true},
		"failover":          {at(one, "b.000009", 4, one+":1-5"), at(two, "b.000001", 4, one+":1-5,"+two+":1"), true},
		"MariaDB failover":  {at("mariadb/1/x", "b.000009", 4, "0-1-5"), at("mariadb/2/y", "b.000001", 4, "0-2-6"), true},
		"lost transactions": {at(one, "b.000001", 4, one+":1-6"), at(two, "b.000002", 4, one+":1-5,"+two+":1"), false},
		"another server":    {at(one, "b.000001", 4, ""), at(two, "b.000002", 4, ""), false},
		"another flavour":   {at(one, "b.000001", 4, one+":1"), at("mariadb/1/x", "b.000002", 4, "0-1-5"), false},
		"damaged":           {at(one, "b.000001", 4, "?"), at(one, "b.000002", 4, one+":1"), false},
		"zero":              {cdc.Position{}, at(one, "b.000001", 4, ""), false},
	} {
		require.Equal(t, c.related, c.later.Covers(c.earlier), name)
		require.False(t, c.earlier.Covers(c.later), name)
		require.True(t, c.later.Covers(c.later), name)
	}
}
