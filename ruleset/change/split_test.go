package change

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func texts(statements []statement) (all []string) {
	for _, st := range statements {
		all = append(all, st.text)
	}
	return all
}

func TestSplitEndsStatementsOnlyAtBareSemicolons(t *testing.T) {
	for _, first := range []string{
		`UPDATE t SET a = ';'`, `UPDATE t SET a = ";"`, "UPDATE `;` SET a = 1", "UPDATE `\\` SET a = 1",
		`UPDATE t SET a = 'it''s;'`, `UPDATE t SET a = '\';'`, `UPDATE t SET a = '\\'`, `UPDATE t SET a = 1--1`,
		"-- it's;\nUPDATE t SET a = 1", "# it's;\nUPDATE t SET a = 1", "UPDATE /*/ it's; */ t SET a = '/*!'",
	} {
		statements, err := split("\uFEFF"+first+";;\r\nDELETE FROM t; -- the end", true)
		require.NoError(t, err, first)
		assert.Equal(t, []string{first, "DELETE FROM t"}, texts(statements))
	}
}

func TestSplitWithoutBackslashEscapes(t *testing.T) {
	_, err := split(`UPDATE t SET a = '\'; COMMIT; -- '`, false)
	assert.ErrorContains(t, err, "found COMMIT")
}

func TestSplitRefuses(t *testing.T) {
	for script, complaint := range map[string]string{
		"-- nothing":                        "no statements",
		"\xff\xfeD\x00E\x00":                "not UTF-8",
		"DELETE FROM t;\r\n\r\nbegin":       "line 3: found BEGIN",
		"SET autocommit = 1":                "found SET",
		"(SELECT 1)":                        "found (",
		"DELETED":                           "found DELETED",
		"DELETE FROM t WHERE a = '\n' /* x": "line 2: a comment starts here",
	} {
		_, err := split(script, true)
		assert.ErrorContains(t, err, complaint)
	}
}

func TestHeadNamesWrittenTablesButNotThoseOnlyRead(t *testing.T) {
	for script, head := range map[string]string{
		"insert IGNORE INTO s.`t` (a) SELECT a FROM u":               "INSERT IGNORE INTO s t",
		"UPDATE (t JOIN u) SET a = (SELECT b FROM v)":                "UPDATE t JOIN u",
		"DELETE u FROM (SELECT 1 WHERE 1) x, u WHERE a IN (TABLE v)": "DELETE u FROM SELECT 1 WHERE 1 x u",
	} {
		statements, err := split(script, true)
		require.NoError(t, err)
		assert.Equal(t, head, strings.Join(statements[0].head, " "))
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("-- a\nUPDATE t SET a = 'b;\\'' /* ; */; DELETE FROM `t` # c", true)
	f.Fuzz(func(t *testing.T, script string, backslashes bool) {
		statements, err := split(script, backslashes)
		if err != nil {
			return
		}
		for _, st := range statements {
			alone, err := split(st.text, backslashes)
			require.NoError(t, err)
			require.Len(t, alone, 1)
			require.Equal(t, st.head[0], alone[0].head[0])
		}
	})
}
