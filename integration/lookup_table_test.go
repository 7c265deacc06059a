package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// Package cdc's tests take each type to its edges, and go through every character set.
var lookupColumns = []struct{ definition, value, enriched string }{
	{"BOOLEAN", "TRUE", `1`},
	{"MEDIUMINT", "-5", `-5`},
	{"BIGINT UNSIGNED", "18446744073709551615", `18446744073709551615`},
	{"BIT(9)", "257", `257`},
	{"YEAR", "2027", `2027`},
	{"DECIMAL(30,2)", "1234567890123456789012.5", `1234567890123456789012.50`},
	{"FLOAT", "0.1", `0.1`},
	{"DOUBLE", "0.1", `0.1`},
	{"CHAR(9) CHARACTER SET latin1", "'café €'", `"café €"`},
	{"VARCHAR(9) CHARACTER SET gbk", "'玩具'", `"玩具"`},
	{"TEXT CHARACTER SET utf16", "'😀'", `"😀"`},
	{"BINARY(3)", "x'ff'", `"base64:/wAA"`},
	{"BLOB", "'bytes'", `"bytes"`},
	{"POINT", "POINT(1, 2)", `"base64:AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA=="`},
	{"ENUM('small', 'large')", "'large'", `"large"`},
	{"SET('a', 'b', 'c')", "'a,c'", `"a,c"`},
	{"DATE", "'2027-01-02'", `"2027-01-02"`},
	{"TIME(1)", "'-25:00:00.5'", `"-25:00:00.5"`},
	{"DATETIME(3)", "'2027-01-02 03:04:05.6'", `"2027-01-02 03:04:05.600"`},
	{"TIMESTAMP(3) NULL", "'2027-01-02 03:04:05.6'", `"2027-01-01T19:04:05.600Z"`},
	{"JSON", "JSON_OBJECT('price', 1.25)", `{"price":1.25}`},
}

func TestMySQLLookupRowsAlikeBySnapshotAndBinlog(t *testing.T) {
	t.Setenv("TZ", "America/St_Johns")
	site := harness.NewOn(t, servertest.MySQL(t, servers.MySQLOptions{Flags: []string{"--default-time-zone=+08:00"}}))
	var definitions, values, members []string
	for i, c := range lookupColumns {
		definitions = append(definitions, fmt.Sprintf("c%02d %s", i, c.definition))
		values = append(values, c.value)
		members = append(members, fmt.Sprintf(`"c%02d":%s`, i, c.enriched))
	}
	insert, want := "INSERT INTO things VALUES (?, "+strings.Join(values, ", ")+")", "{"+strings.Join(members, ",")+"}"
	site.MustExec("CREATE TABLE things (id INT PRIMARY KEY, " + strings.Join(definitions, ", ") + ")")
	site.MustExec("INSERT INTO lookups (name, source_table, key_column, event_field) VALUES ('thing', 'things', 'id', 'id')")
	site.MustExec(insert, 1)

	lines := site.StartLines("--compare-every", "24h", "--mysql", site.DSN+"?parseTime=true&loc=Local&charset=latin1")
	require.Equal(t, want, string(lines.Judge(`{"id":1}`).Lookups["thing"]))
	site.MustExec(insert, 2)
	byBinlog := lines.JudgeUntil(`{"id":2}`, func(got harness.Tagged) bool { return strings.Contains(got.Raw, "c00") })
	require.Equal(t, want, string(byBinlog.Lookups["thing"]))
}

func TestMySQLLookupTableAlteredAndSwapped(t *testing.T) {
	site, shop := harness.New(t), servertest.NewDatabase(t)
	shop.MustExec("CREATE TABLE products (sku INT PRIMARY KEY, name TEXT, size ENUM('s', 'l')); INSERT INTO products VALUES (1, 'ball', 's')")
	site.MustExec("INSERT INTO lookups (name, source_table, key_column, event_field) VALUES ('product', ?, 'sku', 'sku')", shop.Name+".products")
	lines := site.StartLines("--compare-every", "24h")

	for _, step := range []struct{ script, want string }{
		{"DO 0", `{"name":"ball","size":"s"}`},
		{"ALTER TABLE products ADD price INT DEFAULT 5 FIRST", `{"price":5,"name":"ball","size":"s"}`},
		{"UPDATE products SET price = 6", `{"price":6,"name":"ball","size":"s"}`},
		{"ALTER TABLE products DROP price, MODIFY size ENUM('l', 's'); UPDATE products SET size = 'l'", `{"name":"ball","size":"l"}`},
		{`CREATE TABLE next (name TEXT, sku BIGINT PRIMARY KEY); INSERT INTO next VALUES ('kite', 1);
			RENAME TABLE products TO old, next TO products`, `{"name":"kite"}`},
		{"UPDATE old SET name = 'stale'; UPDATE products SET name = 'top'", `{"name":"top"}`},
		{"DROP TABLE products; CREATE TABLE products AS SELECT 1 AS sku, 'yo-yo' AS name", `{"name":"yo-yo"}`},
		{"TRUNCATE products", ""},
	} {
		shop.MustExec(step.script)
		lines.JudgeUntil(`{"sku":1}`, func(got harness.Tagged) bool {
			require.NotContains(t, got.Raw, "stale")
			return string(got.Lookups["product"]) == step.want
		})
	}
	require.Equal(t, []string{"1"}, site.Strings("SELECT id FROM rule_batches"), "a lookup's table takes no batch number")
}
