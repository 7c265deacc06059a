package condition_test

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the differential test")
	seeds     = flag.Uint64("seeds", 2, "how many seeds the differential test tries")
)

const (
	eventsPerSeed      = 40
	expressionsPerSeed = 1000
	errSyntax          = 1064
)

// words is a list that has "a" and "é".
type words struct{}

func (words) Contains(list, key string, _ int64) bool {
	return list == "words" && (key == "a" || key == "é")
}

// TestAgreesWithMySQL has MySQL and the compiler evaluate generated expressions over generated events.
func TestAgreesWithMySQL(t *testing.T) {
	db := servertest.NewDatabaseOn(t, servertest.MySQL(t, servers.MySQLOptions{Version: servers.MySQL84}))
	db.SetMaxOpenConns(1)
	db.MustExec("SET NAMES utf8mb4 COLLATE utf8mb4_0900_bin; SET div_precision_increment = 18, sql_mode = '';" +
		"ALTER DATABASE COLLATE utf8mb4_0900_bin; CREATE TABLE lists (list TEXT, value TEXT);" +
		"INSERT INTO lists VALUES ('words', 'a'), ('words', 'é'), ('other', 'b')")
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		events := make([]string, eventsPerSeed)
		for i := range events {
			events[i] = string(g.event())
		}
		store(db, events)
		for range expressionsPerSeed {
			text := g.expand("<any>", 2+g.IntN(4))
			if problem := disagreement(t, db, text, events); problem != "" {
				t.Errorf("seed %d: %s\n%s", seed, text, problem)
			}
		}
	}
}

// store has MySQL take the events apart, into the tables e and user.
func store(db *servertest.Database, events []string) {
	var typed []string
	for name, sqlType := range columns {
		if strings.HasPrefix(sqlType, "VARCHAR") {
			sqlType += " COLLATE utf8mb4_0900_bin"
		}
		typed = append(typed, fmt.Sprintf("%s %s PATH '$.%[1]s'", name, sqlType))
	}
	// MySQL's JSON would make a float of the wide number, so it gets that one as text.
	all := regexp.MustCompile(`"wide":([0-9.]+)`).ReplaceAllString("["+strings.Join(events, ",")+"]", `"wide":"$1"`)
	const create = "CREATE TABLE %s (PRIMARY KEY (id)) SELECT * FROM JSON_TABLE(?, '$[*]' COLUMNS (id FOR ORDINALITY, %s)) j"
	db.MustExec("DROP TABLE IF EXISTS e, user")
	db.MustExec(fmt.Sprintf(create, "e", strings.Join(typed, ", ")), all)
	db.MustExec(fmt.Sprintf(create, "user",
		"name VARCHAR(99) COLLATE utf8mb4_0900_bin PATH '$.user.name', score DECIMAL(20,1) PATH '$.user.score'"), all)
}

func disagreement(t *testing.T, db *servertest.Database, text string, events []string) string {
	fields := new(event.Fields)
	explanation, err := condition.NewCompiler(fields, time.UTC).Explain(text)
	wants, sqlType, refusal := ask(t, db, text)
	if refused := new(mysql.MySQLError); errors.As(refusal, &refused) && refused.Number == errSyntax && err != nil {
		return ""
	}
	if err != nil || refusal != nil {
		return fmt.Sprintf("MySQL: %v\nhere: %v", refusal, err)
	}
	for i, want := range wants {
		env := envOf(t, fields, explanation.Slots, events[i])
		env.Lists = words{}
		got := explanation.Parts(*env)[0]
		if got.Err != nil || !same(got.Value, want, sqlType) {
			return fmt.Sprintf("MySQL: %#v\nhere: %q, %v\nevent: %s", want, got.Value, got.Err, events[i])
		}
		if got.IsTest && explanation.Holds(env) != (want.String == "1") {
			return "Holds differs from the value\nevent: " + events[i]
		}
		checkGuards(t, explanation.Condition, env, text)
	}
	return ""
}

func ask(t *testing.T, db *servertest.Database, text string) (values []sql.NullString, sqlType string, err error) {
	rows, err := db.QueryContext(t.Context(), "SELECT ("+text+") FROM e JOIN user USING (id) ORDER BY id")
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	require.NoError(t, err)
	for rows.Next() {
		var value sql.NullString
		require.NoError(t, rows.Scan(&value))
		values = append(values, value)
	}
	if rows.Err() == nil {
		assert.Len(t, values, eventsPerSeed)
	}
	return values, types[0].DatabaseTypeName(), rows.Err()
}

// same disregards zeros after the point, which in MySQL follow from the types of columns.
func same(got event.Value, want sql.NullString, sqlType string) bool {
	switch {
	case got.IsNull() || !want.Valid:
		return got.IsNull() == !want.Valid
	case strings.HasPrefix(sqlType, "DATE"):
		a, errA := event.ParseTime(got, time.UTC)
		b, errB := event.ParseTime(event.FromText(want.String), time.UTC)
		return a == b && errors.Join(errA, errB) == nil
	case slices.Contains([]string{"DECIMAL", "DOUBLE"}, sqlType) && got.Kind() != event.Number:
		return false
	default:
		order, err := event.Compare(got, event.FromText(want.String))
		return order == 0 && err == nil
	}
}
