package integration

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

func TestCheckNeedsNoDatabase(t *testing.T) {
	const window = "SUM(amount) OVER (PARTITION BY user_id RANGE INTERVAL 1 HOUR PRECEDING)"
	assert.Equal(t, harness.Result{Stdout: "valid\nfield   user_id\nfield   amount\nwindow  " + window + "\n"},
		harness.Run(t, "check", window+" > 5"))

	assert.Equal(t, harness.Result{Stdout: `hit
TRUE       (score > 50) OR (` + window + ` = 2.5)
NULL         score > 50  -- error: a value that is used as a number is not one
"high"         score
TRUE         ` + window + ` = 2.5
2.5            ` + window + `
2.50             amount
"u\u009b"        user_id
`}, harness.Run(t, "check", "score > 50 OR "+window+" = 2.5", "--event", `{"score":"high","amount":2.50,"user_id":"u\u009b"}`))

	assert.Equal(t, harness.Result{ExitCode: 1, Stderr: `rulecast: error: line 2, column 8: unexpected "==": in SQL, equality is "="
  amount == 5
         ^
`}, harness.Run(t, "check", "a = 1 AND\namount == 5"))

	for _, bad := range []string{`{"a":`, `[1]`, ` `} {
		result := harness.Run(t, "check", "a = 1", "--event", bad)
		assert.Equal(t, 1, result.ExitCode, bad)
		assert.Contains(t, result.Stderr, "--event", bad)
	}
}

func TestCheckReadsListsAndLookups(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`CREATE TABLE products (id INT PRIMARY KEY, category VARCHAR(9)); INSERT INTO products VALUES (7, 'toys');
		INSERT INTO lookups (name, source_table, key_column, event_field) VALUES ('product', 'products', 'id', 'product_id');
		INSERT INTO lists (list, value) VALUES ('risky', 'toys')`)
	const inList = "product.category IN (SELECT value FROM lists WHERE list = '%s')"

	assert.Regexp(t, `^hit\n.*\n"toys" +product.category\n$`, site.MustRun("check", fmt.Sprintf(inList, "risky"), "--event", `{"product_id":7}`))
	assert.Regexp(t, `^no hit\nNULL `, site.MustRun("check", fmt.Sprintf(inList, "risky"), "--event", `{"product":{"category":"toys"}}`))

	result := site.Run("check", fmt.Sprintf(inList, "riksy"))
	assert.Equal(t, 1, result.ExitCode)
	assert.Contains(t, result.Stderr, `the list "riksy" has no rows`)
}

// TestWindowsAgreeWithTheServer compares every window's value, on every event, with what MySQL 8.4
// makes of the same frame in a subquery. Its own windows have neither DISTINCT nor a LAG within a frame.
func TestWindowsAgreeWithTheServer(t *testing.T) {
	site := harness.NewOn(t, servertest.MySQL(t, servers.MySQLOptions{Version: servers.MySQL84}))
	site.SetMaxOpenConns(1)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }

	var events []string
	for id, second := 1, 1_800_000_000; id <= 200; id, second = id+1, second+10*random.IntN(4) {
		events = append(events, fmt.Sprintf(`{"id":%d,"ts":%d,"u":%s,"shop":%s,"amount":%s,"status":%s}`, id, second,
			pick(`"a"`, `"A"`, `"ab"`, `null`), pick(`1`, `1.0`, `2`), pick(`0.1`, `0.20`, `-7`, `1999.99`, `null`), pick(`"ok"`, `"failed"`, `"é"`, `null`)))
	}
	site.MustExec("SET NAMES utf8mb4 COLLATE utf8mb4_0900_bin; SET div_precision_increment = 18")
	site.MustExec(`CREATE TABLE e SELECT * FROM JSON_TABLE(?, '$[*]' COLUMNS (id INT PATH '$.id', ts BIGINT PATH '$.ts',
		u VARCHAR(9) COLLATE utf8mb4_0900_bin PATH '$.u', shop INT PATH '$.shop', amount DECIMAL(9,2) PATH '$.amount',
		status VARCHAR(9) COLLATE utf8mb4_0900_bin PATH '$.status')) j`, "["+strings.Join(events, ",")+"]")

	var wants [][]string
	for rule := range 48 {
		function := []string{"COUNT(", "COUNT(DISTINCT ", "MIN(", "MAX(", "LAG(", "SUM(", "AVG(", "STDDEV_POP("}[rule%8]
		arg := pick("amount", "amount * shop", "status = 'failed'", "IF(status = 'ok', amount, NULL)")
		if rule%8 < 5 {
			arg = pick(arg, "status")
		}
		key, seconds := pick("u", "shop", "u, shop", "LOWER(u), status", "TRUE"), pick("30", "60", "600")
		partition := strings.TrimSuffix("PARTITION BY "+key, "PARTITION BY TRUE")
		site.MustExec("INSERT INTO rules (id, expr) VALUES (?, ?)", fmt.Sprintf("%03d", rule),
			fmt.Sprintf("%s%s) OVER (%s RANGE INTERVAL %s SECOND PRECEDING) IS NULL OR TRUE", function, arg, partition, seconds))

		const frame = "FROM asked WHERE k = this.k AND ts >= this.ts - ? AND id <= this.id"
		value := fmt.Sprintf("SELECT %sx) %s", function, frame)
		if function == "LAG(" {
			value = "SELECT x " + frame + " AND id < this.id ORDER BY id DESC LIMIT 1"
		}
		query := fmt.Sprintf("WITH asked AS (SELECT DISTINCT id, ts, CONCAT(%s) AS k, %s AS x FROM e) ", key, arg) +
			"SELECT IF(k IS NULL, NULL, (" + value + ")) FROM asked this ORDER BY id"
		wants = append(wants, site.Strings(strings.Replace(query, "?", seconds, 1)))
	}

	tagged := site.Replay(events).Tagged
	require.Len(t, tagged, len(events))
	for i, event := range tagged {
		require.Len(t, event.Hits, len(wants))
		for rule, hit := range event.Hits {
			want, got := wants[rule][i], strings.Replace(fmt.Sprint(hit.Values[0]), "<nil>", "NULL", 1)
			if number, err := strconv.ParseFloat(want, 64); err == nil {
				actual, err := strconv.ParseFloat(got, 64)
				require.NoError(t, err, "rule %d, event %d", rule, i+1)
				require.InDelta(t, number, actual, 1e-9, "rule %d, event %d", rule, i+1) // MySQL's STDDEV_POP is a float
			} else {
				require.Equal(t, want, got, "rule %d, event %d", rule, i+1)
			}
		}
	}
}
