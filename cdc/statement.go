package cdc

import (
	"regexp"
	"slices"
	"strings"
)

// A statement is a query that the binlog holds as text. Only its words are looked at, not its grammar:
// no parser knows every server's DDL, and a false alarm costs no more than reading a table again.
type statement struct {
	schema string // the session's default
	text   string
	words  []string // the first few, in upper case
}

const leadingWords = 24

var (
	// A versioned comment, /*!80000 … */, holds words that count, so only its opening is dropped.
	wordOrComment = regexp.MustCompile(`(?s)/\*M?!\d*|/\*.*?\*/|(?:--\s|#)[^\n]*|` + "`[^`]*`" + `|'[^']*'|\w+`)
	useSchema     = regexp.MustCompile("^use `((?:[^`]|``)*)`; ")
)

func newStatement(schema, text string) statement {
	s := statement{schema: schema, text: text}
	for rest := text; len(s.words) < leadingWords; {
		match := wordOrComment.FindStringIndex(rest)
		if match == nil {
			break
		}
		if token := rest[match[0]:match[1]]; !strings.ContainsAny(token[:1], "/-#") {
			s.words = append(s.words, strings.ToUpper(token))
		}
		rest = rest[match[1]:]
	}
	if s.startsWith("SET", "STATEMENT") { // MariaDB's SET STATEMENT setting = value FOR …
		s.words = s.words[slices.Index(s.words, "FOR")+1:]
	}
	return s
}

// listedStatement reads the Info column of SHOW BINLOG EVENTS.
func listedStatement(info string) statement {
	if use := useSchema.FindStringSubmatch(info); use != nil {
		return newStatement(strings.ReplaceAll(use[1], "``", "`"), info[len(use[0]):])
	}
	return newStatement("", info)
}

func (s statement) startsWith(words ...string) bool {
	return len(s.words) >= len(words) && slices.Equal(s.words[:len(words)], words)
}

func (s statement) verb() string {
	if len(s.words) == 0 {
		return ""
	}
	return s.words[0]
}

// An effect is what a statement may do to a table.
type effect uint8

const (
	noEffect effect = iota
	changesRows
	changesLayout // and rows
)

func (s statement) effectOn(table Table) effect {
	switch s.verb() {
	case "BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "XA", "GRANT", "REVOKE", "ANALYZE", "OPTIMIZE", "FLUSH":
		return noEffect
	case "CREATE", "ALTER", "DROP", "RENAME":
		if object := s.object(); object == "DATABASE" || object == "SCHEMA" {
			if s.verb() != "ALTER" && s.mentions(table.Schema) {
				return changesLayout
			}
		} else if strings.HasPrefix(object, "TABLE") && s.target().names(table) {
			return changesLayout
		}
		return noEffect
	}
	if s.names(table) {
		return changesRows
	}
	return noEffect
}

var objects = []string{
	"TABLE", "TABLES", "DATABASE", "SCHEMA", "INDEX", "VIEW", "TRIGGER", "FUNCTION", "PROCEDURE", "EVENT", "USER", "ROLE",
}

// object is the kind of thing that DDL is about.
func (s statement) object() string {
	for _, word := range s.words {
		if slices.Contains(objects, word) {
			return word
		}
	}
	return ""
}

// createdName matches CREATE TABLE up to its columns, or to the table that it is modelled on.
var createdName = regexp.MustCompile(`(?is)^((?:` + "`[^`]*`" + `|[^(/#` + "`" + `"-])*?)(?:\(|\sLIKE\s)`)

// target leaves out the tables that a CREATE only refers to, as a backup does to its original.
func (s statement) target() statement {
	if match := createdName.FindStringSubmatch(s.text); match != nil && s.verb() == "CREATE" {
		s.text = match[1]
	}
	return s
}

func (s statement) names(table Table) bool {
	return s.mentions(table.Name) && (strings.EqualFold(s.schema, table.Schema) || s.mentions(table.Schema))
}

// mentions reports whether name is in the text, other than as part of a longer word.
func (s statement) mentions(name string) bool {
	text, name := strings.ToLower(s.text), strings.ToLower(strings.ReplaceAll(name, "`", "``"))
	for from := 0; from < len(text); {
		found := strings.Index(text[from:], name)
		if found < 0 {
			break
		}
		start, end := from+found, from+found+len(name)
		if (start == 0 || !inWord(text[start-1])) && (end == len(text) || !inWord(text[end])) {
			return true
		}
		from = start + 1
	}
	return false
}

func inWord(b byte) bool { return b == '_' || b == '$' || 'a' <= b && b <= 'z' || '0' <= b && b <= '9' }

// xid is the identifier in an XA statement, which the server logs as one word of hex strings.
func (s statement) xid() string {
	fields := strings.Fields(s.text)
	if len(fields) < 3 {
		return ""
	}
	return fields[2]
}
