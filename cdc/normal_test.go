package cdc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/servers/servertest"
)

// hostileParameters would each change what SELECT gives.
const hostileParameters = "?parseTime=true&loc=Asia%2FTokyo&charset=latin1&time_zone=%27-03%3A00%27" +
	"&sql_mode=%27PAD_CHAR_TO_FULL_LENGTH%27&sql_select_limit=0&columnsWithAlias=true"

// bothWays inserts one row, and returns it as the binlog tells it, once a snapshot has agreed.
func bothWays(t *testing.T, db *servertest.Database, columns, values []string) []string {
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d %s", i, columns[i])
	}
	db.MustExec("CREATE TABLE t (" + strings.Join(columns, ", ") + ") CHARACTER SET utf8mb4")
	f := open(t, db, db.DSN+hostileParameters)
	tail := f.follow(f.head(), "t")
	db.MustExec("SET sql_mode = '', time_zone = '+08:00'; INSERT INTO t VALUES (" + strings.Join(values, ", ") + ")")
	tx := tail.next()
	require.Empty(t, tx.Reason)
	rows := f.snapshot("t")
	var normal []string
	for change := range tx.Changes() {
		require.Equal(t, rows, []string{string(change.After.AppendJSON(nil))})
		for _, value := range change.After.Values {
			normal = append(normal, string(value))
		}
	}
	return normal
}

type typeCase struct{ column, value, normal string }

var everyServer = []typeCase{
	{"TINYINT", "-128", "-128"},
	{"TINYINT UNSIGNED", "255", "255"},
	{"SMALLINT UNSIGNED", "65535", "65535"},
	{"MEDIUMINT", "-8388608", "-8388608"},
	{"MEDIUMINT UNSIGNED", "16777215", "16777215"},
	{"INT(8) ZEROFILL", "42", "42"},
	{"INT UNSIGNED", "4294967295", "4294967295"},
	{"BIGINT", "-9223372036854775808", "-9223372036854775808"},
	{"BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615"},
	{"BIT(1)", "1", "1"},
	{"BIT(64)", "18446744073709551615", "18446744073709551615"},
	{"YEAR", "0", "0"},
	{"DECIMAL(8,2) ZEROFILL", "1.5", "1.50"},
	{"DECIMAL(65,30)", "-12345678901234567890123456789012345.000000000000000000000000000001", "-12345678901234567890123456789012345.000000000000000000000000000001"},
	{"DECIMAL(5,0)", "0", "0"},
	{"FLOAT", "1.2345678", "1.2345678"},
	{"FLOAT(7,2)", "0.1", "0.1"},
	{"DOUBLE", "0.1e0 + 0.2e0", "0.30000000000000004"},
	{"DOUBLE", "-1.7976931348623157e308", "-1.7976931348623157e+308"},
	{"DOUBLE", "-0e0", "0"},
	{"CHAR(5)", "'a  '", `"a"`},
	{"CHAR(255)", "''", `""`},
	{"VARCHAR(9)", `'"\\\n😀 '`, `"\"\\\n😀 "`},
	{"TEXT", "''", `""`},
	{"TEXT", "NULL", "null"},
	{"BINARY(3)", "'a'", `"a\u0000\u0000"`},
	{"VARBINARY(3)", "x'ff00'", `"base64:/wA="`},
	{"BLOB", "''", `""`},
	{"POINT", "POINT(1, 2)", `"base64:AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA=="`},
	{`ENUM('a', 'it''s, \\ é') CHARACTER SET latin1`, "2", `"it's, \\ é"`},
	{"ENUM('a')", "'none of them'", `""`},
	{"SET('a', 'b', 'c')", "'c,a'", `"a,c"`},
	{"SET('a')", "''", `""`},
	{"DATE", "'2027-00-00'", `"2027-00-00"`},
	{"TIME(2)", "'-838:59:58.5'", `"-838:59:58.50"`},
	{"TIME(6)", "'-00:00:00.000001'", `"-00:00:00.000001"`},
	{"TIME(3)", "0", `"00:00:00.000"`},
	{"DATETIME(6)", "'1000-01-02 15:04:05.1'", `"1000-01-02 15:04:05.100000"`},
	{"DATETIME(3)", "0", `"0000-00-00 00:00:00.000"`},
	{"TIMESTAMP NULL", "'2027-01-02 07:00:00'", `"2027-01-01T23:00:00Z"`},
	{"TIMESTAMP(3) NULL", "'2027-01-02 15:04:05'", `"2027-01-02T07:04:05.000Z"`},
	{"TIMESTAMP(3) NULL", "0", "null"},
	{"JSON", `'{"a": [1, "<é>", null, true], "b": 18446744073709551615}'`, `{"a":[1,"<é>",null,true],"b":18446744073709551615}`},
	{"JSON", `JSON_ARRAY(12345678901234567890.123456789)`, `[12345678901234567890.123456789]`},
	{"INT AS (c0 + 1) VIRTUAL", "DEFAULT", "-127"},
}

var onlyMySQL = []typeCase{
	{"JSON", `JSON_OBJECT('b', 1.50, 'aa', 1e0, 'c', 1e-7, 'd', 1e300, 'e', 1e20)`, `{"aa":1,"b":1.5,"c":0.0000001,"d":1e+300,"e":100000000000000000000}`},
	{"JSON", `JSON_ARRAY(TIMESTAMP '2027-01-02 03:04:05')`, `["2027-01-02 03:04:05.000000"]`},
	{"JSON NOT NULL", "'null'", "null"},
}

var onlyMariaDB = []typeCase{
	{"INET4", "'10.0.0.0'", `"10.0.0.0"`},
	{"INET6", "'2001:db8::'", `"2001:db8::"`},
	{"UUID", "'123e4567-e89b-12d3-a456-426655440000'", `"123e4567-e89b-12d3-a456-426655440000"`},
}

func TestNormalFormOfEdgeValues(t *testing.T) {
	db := servertest.NewDatabase(t)
	own := onlyMySQL
	if db.Server.MariaDB {
		own = onlyMariaDB
	}
	var columns, values, want []string
	for _, c := range append(everyServer[:len(everyServer):len(everyServer)], own...) {
		columns, values, want = append(columns, c.column), append(values, c.value), append(want, c.normal)
	}
	require.Equal(t, want, bothWays(t, db, columns, values))
}

func TestEveryCharacterSetReadsAlike(t *testing.T) {
	db := servertest.NewDatabase(t)
	var columns, values []string
	for _, charset := range db.Strings("SELECT character_set_name FROM information_schema.character_sets") {
		for _, text := range []string{`a\\~[@ `, "aé€Жגαก中あ한😀"} {
			columns = append(columns, "CHAR(40) CHARACTER SET "+charset, "TINYTEXT CHARACTER SET "+charset)
			values = append(values, "'"+text+"'", "'"+text+"'")
		}
	}
	for half := range 2 { // a row has room for only so many columns
		from, to := half*len(columns)/2, (half+1)*len(columns)/2
		require.Len(t, bothWays(t, servertest.NewDatabase(t), columns[from:to], values[from:to]), to-from)
	}
}

func TestValuesThatTheBinlogBlursAreDoubt(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (mood ENUM('fine', '😢'), doc JSON) CHARACTER SET utf8mb4")
	tail := f.follow(f.head(), "t")
	f.MustExec("INSERT INTO t (mood) VALUES ('😢')")
	tail.expect("?t")
	if !f.Server.MariaDB {
		f.MustExec("INSERT INTO t (doc) VALUES (JSON_ARRAY(DATE '2027-01-02'))")
		tail.expect("?t")
	}
}
