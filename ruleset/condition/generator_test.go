package condition_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

// grammar makes the expressions of the differential test: each <symbol> becomes one of its choices,
// and at the depth limit the first. It stays clear of the rulings, which testdata/rulings.txt covers:
// text is used as a number only where it is one, and quotients and distances are rounded before use.
// A NULL has a type, since a bare one makes MySQL work in floating point.
var grammar = map[string][]string{
	"any": {"<bool>", "<bool>", "<bool>", "<num>", "<text>", "<text>", "<int>", "<time>", "<soup>"},

	"bool": {
		"(<numleaf> <cmp> <numleaf>)", "(<num> <cmp> <num>)", "(<text> <cmp> <text>)", "(<textleaf> <cmp> <textleaf>)",
		"(<bool> <logic> <bool>)", "(<bool> AND <bool> AND <num>)", "(NOT <bool>)", "(NOT <num>)",
		"(<num> IS <not> <truth>)", "(<bool> IS <not> <truth>)", "(<text> IS <not> NULL)",
		"(<num> <not> IN (<numlit>, <numlit>, <numlit>, <numlit>, <numlit>, <numlit>))", "(<num> <not> IN (<num>, <num>))",
		"(<text> <not> IN (<textlit>, <textlit>, <textlit>, <textlit>, <textlit>))", "(<text> <not> IN (<text>, <text>))",
		"(<num> <not> BETWEEN <num> AND <num>)", "(<numfield> BETWEEN <numlit> AND <numlit>)", "(<text> <not> BETWEEN <text> AND <text>)",
		"(digits <cmp> <numleaf>)", "(digits <cmp> '10')", "(digits <not> IN (5, '7.50', 10))", "(digits BETWEEN '10' AND 100)",
		"(<text> <not> LIKE '<glob><glob><glob>')", "(<textfield> LIKE '<glob>%')", "(<text> LIKE <text>)", "(<text> LIKE '<glob>|%<glob>' ESCAPE '|')",
		"(<numfield> LIKE '%5%')", "(<text> <not> REGEXP <regexp>)", "(<textfield> RLIKE <regexp>)",
		"(<textleaf> MEMBER OF (tags))", "(n MEMBER OF (codes))", "(<small> MEMBER OF ('[1, 2, \"3\"]'))", "(<textleaf> MEMBER OF (items->'$[*].sku'))",
		"(items->'$[0].sku' <cmp> 'a')", "(items->>'$[last].qty' <cmp> <intleaf>)", "(items->>'$[0].qty' <cmp> items->>'$[1].qty')",
		"(CAST(<time> AS DATETIME(6)) <cmp> <time>)", "(DATE(<time>) <cmp> <timelit>)", "(DATE(<time>) <not> BETWEEN <timelit> AND <timelit>)",
		"(DATE(<time>) IN (<timelit>, <timelit>))", "(CAST(<timefield> AS TIME(3)) <cmp> TIME '<clock>')",
		"(INET6_ATON(<address>) <cmp> INET6_ATON(<address>))", "(<text> <not> IN (SELECT value FROM lists WHERE list = 'words'))",
		"(<textfield> = <textlit> OR <textfield> = <textlit>)", "(a <cmp> <numlit> OR a <cmp> <numlit> OR a IN (<numlit>))", "(s LIKE 'a%' OR s REGEXP '^é')",
	},
	"cmp":   {"=", "=", "<>", "!=", "<", "<=", ">", ">=", "<=>"},
	"logic": {"AND", "OR", "XOR", "&&", "||"},
	"not":   {"", "NOT"},
	"truth": {"NULL", "TRUE", "FALSE", "UNKNOWN"},

	// Without parentheses, precedence decides.
	"soup":   {"<atom> <infix> <atom>", "<soup> <infix> <atom>", "<atom> <infix> <soup>", "NOT <soup>", "<soup> <suffix>"},
	"atom":   {"<intleaf>", "<intleaf>", "- <intleaf>", "! <intleaf>", "+<intleaf>", "(<soup>)"},
	"infix":  {"<cmp>", "<cmp>", "<logic>", "<logic>", "+", "-", "*", "%", "DIV", "MOD", "<not> BETWEEN <atom> AND"},
	"suffix": {"IS <not> <truth>", "<not> IN (0, 1)"},

	"num": {
		"<numleaf>", "<numleaf>", "<int>", "(<num> + <num>)", "(<num> - <num>)", "(<numleaf> * <numleaf>)", "(<num> % <num>)", "(- <num>)",
		"ROUND(<numleaf> / <numleaf>, 3)", "(<numleaf> / 4)", "ABS(<num>)", "ROUND(<num>)", "ROUND(<num>, <small>)", "FLOOR(<num>)", "CEIL(<num>)",
		"GREATEST(<num>, <num>)", "LEAST(<num>, <num>, <num>)", "IF(<bool>, <num>, <num>)", "IFNULL(<num>, <num>)", "NULLIF(<num>, <num>)",
		"COALESCE(<num>, <num>, <num>)", "CASE WHEN <bool> THEN <num> WHEN <bool> THEN <num> END", "CASE <text> WHEN <text> THEN <num> ELSE <num> END",
		"CAST(<num> AS DECIMAL(60,1))", "CAST(digits AS DECIMAL(10,1))", "(wide + <numleaf>)", "(wide % <numleaf>)",
		"CAST(ST_Distance_Sphere(POINT(lon, lat), POINT(<small>, <small>)) AS DECIMAL(12,1))",
		"CAST(ST_Distance_Sphere(POINT(lon, 0), POINT(170, lat), 6371) AS DECIMAL(12,3))",
	},
	"numleaf":  {"<numfield>", "<numfield>", "<numlit>"},
	"numfield": {"a", "a", "b", "n", "user.score"},
	"numlit":   {"0", "1", "2.5", "-2.50", "0.1", "100", "100.000", "-0.005", "7", ".5", "9007199254740993.0", "CAST(NULL AS DECIMAL)"},
	"int": {
		"<intleaf>", "<intleaf>", "<bool>", "(<numfield> DIV <numleaf>)", "CHAR_LENGTH(<text>)", "CAST(<numleaf> AS SIGNED)",
		"CAST(CRC32(<text>) AS SIGNED)", "CAST(INET_ATON(<address>) AS SIGNED)", "CAST(CAST(ABS(<numleaf>) AS UNSIGNED) AS SIGNED)",
		"JSON_LENGTH(<document>)", "JSON_LENGTH(<document>, <path>)",
		"HOUR(<time>)", "DAYOFWEEK(<time>)", "TIMESTAMPDIFF(<unit>, <time>, <time>)",
	},
	"intleaf": {"<small>", "<small>", "n", "n", "flag", "TRUE", "CAST(NULL AS SIGNED)"},
	"small":   {"0", "1", "2", "3", "-1", "-2", "5"},
	"count":   {"<intleaf>", "<intleaf>", "100", "-100", "1.5", "n * 0.5"},

	"text": {
		"<textleaf>", "<textleaf>", "<textleaf>", "LOWER(<text>)", "UPPER(<text>)", "TRIM(<text>)", "TRIM(<side> <textleaf> FROM <text>)",
		"TRIM(LEADING FROM <text>)", "CONCAT(<text>, <text>)", "CONCAT(<text>, <numfield>, <int>)", "CONCAT(ROUND(a, <small>))", "REPLACE(<text>, <textleaf>, <text>)",
		"REGEXP_REPLACE(<text>, <regexp>, <replacement>)", "REGEXP_REPLACE(<text>, '([a-c])(.)', '$2$1x', 1, <small>)", "REGEXP_REPLACE(CONCAT('ab', <text>), '[ab]', '', 2)",
		"SUBSTRING(<text>, <count>)", "SUBSTRING(<text>, <count>, <count>)", "SUBSTR(<text> FROM <count> FOR <count>)",
		"SUBSTRING_INDEX(<text>, <textleaf>, <count>)", "SUBSTRING_INDEX(<text>, 'a', <small>)", "LEFT(<text>, <count>)", "RIGHT(<text>, <count>)",
		"GREATEST(<text>, <text>)", "LEAST(<text>, <text>)", "IF(<bool>, <text>, <text>)", "IFNULL(<text>, <text>)", "NULLIF(<text>, <text>)",
		"IFNULL(<numfield>, 'none')", "CASE <num> WHEN <num> THEN 'x' WHEN <num> THEN <text> ELSE n END",
		"CAST(<numfield> AS CHAR)", "CAST(<text> AS CHAR(2))", "CONCAT(DATE(<time>))",
		"CAST(<document>->><path> AS CHAR)", "CAST(<document>-><path> AS CHAR)", "CAST(<document> AS CHAR)",
	},
	"textleaf":  {"<textfield>", "<textfield>", "<textlit>"},
	"textfield": {"s", "s", "t", "user.name"},
	"textlit":   {"'a'", "'b'", "'ab'", "'aa'", "'A'", "''", "' '", "'a '", "'é'", "'中'", "'😀'", `'\\'`, `'\%'`, "'it''s'", `"a\tb"`, `'\q'`, "CAST(NULL AS CHAR)"},
	"side":      {"", "BOTH", "LEADING", "TRAILING"},
	"glob":      {"%", "%", "%", "_", "_", "", "a", "b", "é", "😀", `\%`, `\_`, `\\\\`, " "},
	"regexp": {
		"'a'", "'^a'", "'^ab?'", "'b$'", "'^[a-c]+$'", "'a{2,}'", "'(a|é).'", "'[^a ]'", "'^.$'", `'\\\\'`, "'(?i)A'", "'^a|b'", "'[[:space:]]+'", "CAST(NULL AS CHAR)",
	},
	"replacement": {"''", "'-'", "'[$0]'", `'\\$'`, "'é'"},

	"document": {"items", "items", "tags", "codes", "meta"},
	"path":     {"'$<step>'", "'$<step><step>'", "'$'", "'$[<index>].sku'", "'$[*].sku'"},
	"step":     {".sku", ".qty", `."a b"`, ".*", "[*]", "[<index>]", "[<index>]", "[0 to <index>]", "[last - 1 to last]", "[1 to last]"},
	"index":    {"0", "1", "2", "last", "last-1"},
	"address":  {"ip", "ip", "'10.0.0.0'", "'2001:db8::'", "'::ffff:10.1.2.3'"},

	"time": {
		"<timefield>", "<timefield>", "<timelit>", "DATE(<time>)", "CONVERT_TZ(<time>, <zone>, <zone>)", "CAST(<time> AS DATETIME)",
		"CAST(<time> AS DATETIME(2))", "CAST(<time> AS DATE)", "TIMESTAMP '2027-01-31 12:00:00'", "GREATEST(DATE(<time>), DATE '2027-02-01')",
	},
	"timefield": {"since", "until_"},
	"timelit":   {"'2027-01-31'", "'2027-02-28 00:00:00'", "'2027-03-31 23:59:59'", "'2028-02-29 12:00:00.5'"},
	"clock":     {"00:00:00", "9:30", "12:00:00"},
	"zone":      {"'+00:00'", "'+08:00'", "'-3:30'", "'+14:00'"},
	"unit":      {"MICROSECOND", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR"},
}

var (
	symbol    = regexp.MustCompile(`<[a-z]+>`)
	recursive = strings.Fields("<bool> <num> <int> <text> <time> <soup> <atom>")
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) expand(text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		choices := grammar[strings.Trim(name, "<>")]
		if depth <= 0 && slices.Contains(recursive, name) {
			choices = choices[:1]
		}
		return g.expand(pick(g, choices...), depth-1)
	})
}

// columns gives each field of the events the type that MySQL is to take it for.
var columns = map[string]string{
	"a": "DECIMAL(20,2)", "b": "DECIMAL(20,3)", "n": "DECIMAL(5,0)", "flag": "BOOLEAN", "wide": "DECIMAL(50,21)",
	"lon": "DECIMAL(7,4)", "lat": "DECIMAL(7,4)", "s": "VARCHAR(99)", "t": "VARCHAR(99)", "digits": "VARCHAR(99)", "ip": "VARCHAR(99)",
	"since": "VARCHAR(99)", "until_": "VARCHAR(99)", "items": "JSON", "tags": "JSON", "codes": "JSON", "meta": "JSON",
}

func (g generator) word() string {
	var word strings.Builder
	for range pick(g, 0, 1, 1, 2, 2, 3, 6) {
		word.WriteString(pick(g, "a", "a", "a", "b", "b", "A", " ", "é", "Ж", "ß", "中", "😀", "%", "_", `\`, `"`))
	}
	return word.String()
}

func (g generator) decimal(places int) json.Number {
	whole := pick(g, 0, 0, 1, 2, 7, 100, g.IntN(1000), g.IntN(1e9))
	fraction := pick(g, "000", "000", "500", "100", "005", "995", fmt.Sprintf("%03d", g.IntN(1000)))
	return json.Number(fmt.Sprintf("%d.%s", whole*pick(g, 1, 1, -1), fraction[:places]))
}

func (g generator) time() string {
	t := time.Date(pick(g, 2027, 2027, 2028), time.Month(1+g.IntN(3)), pick(g, 1, 28, 31), pick(g, 0, 12, 23), 0, 0, 0, time.UTC)
	return t.Add(pick(g, 0, 0, time.Hour-time.Second, time.Hour-time.Millisecond)).Format(time.DateTime + ".999")
}

func several[T any](g generator, one func() T) []T {
	items := make([]T, g.IntN(4))
	for i := range items {
		items[i] = one()
	}
	return items
}

func (g generator) event() []byte {
	item := func() any { return map[string]any{pick(g, "sku", "sku", "a b"): g.word(), "qty": g.IntN(12)} }
	fields := map[string]any{
		"a": g.decimal(2), "b": g.decimal(3), "n": g.IntN(9) - 3, "flag": pick(g, true, false),
		"wide": json.Number(fmt.Sprintf("%d.%021d", g.Uint64(), g.Uint64())),
		"lon":  json.Number(fmt.Sprintf("%.4f", g.Float64()*358-179)), "lat": json.Number(fmt.Sprintf("%.4f", g.Float64()*180-90)),
		"s": g.word(), "t": g.word(), "digits": pick(g, "5", "7.50", "010", "-2.5", "1e2", " 7", "0"),
		"ip": pick(g, "10.1.2.3", "255.255.255.255", "127.1", "1.2.3", "7", "1..2", "256.1.1.1", "1.2.3.4.5", "1.2.3.", "", "010.1.1.001",
			"2001:db8::1", "::", "::1.2.3.4", "FE80::1%eth0", "1:2:3:4:5:6:7:8", "1::2::3"),
		"since": g.time(), "until_": g.time(),
		"items": several(g, item), "tags": several(g, g.word), "codes": several(g, func() int { return g.IntN(4) }),
		"meta": pick(g, item(), any(several(g, func() []any { return several(g, item) }))),
		"user": map[string]any{"name": g.word(), "score": g.decimal(1)},
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if g.IntN(8) == 0 {
			delete(fields, name)
		}
	}
	data, _ := json.Marshal(fields) // of plain values
	return data
}
