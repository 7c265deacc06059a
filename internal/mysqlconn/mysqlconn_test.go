package mysqlconn_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/internal/mysqlconn"
)

func TestABadDSNIsNotQuoted(t *testing.T) {
	for _, dsn := range []string{"root:secret/rules", "root:secret/tail@tcp(db:3306)", "root:head@secret/rules", "root:a@tcp/b?tls=secret"} {
		_, err := mysqlconn.Parse(dsn)
		require.ErrorContains(t, err, "user:password@tcp(host:3306)/database", dsn)
		require.NotContains(t, err.Error(), "secret", dsn)
	}
}
