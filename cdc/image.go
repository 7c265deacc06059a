package cdc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"
)

// Canal prints a decimal inside a JSON column through this package, whose default makes it a string.
func init() { decimal.MarshalJSONWithoutQuotes = true }

var (
	errMisfit    = errors.New("a row in the binlog does not fit the table's columns")
	errAmbiguous = errors.New("the binlog does not tell a value exactly")
)

// packImages appends the binlog's row images in the normal form.
func (l layout) packImages(ctx context.Context, srv *server, dst []byte, images [][]any) ([]byte, error) {
	for _, image := range images {
		if len(image) != len(l.columns) {
			return nil, errMisfit
		}
	}
	converted, err := l.convertAtServer(ctx, srv, images)
	if err != nil {
		return nil, err
	}
	var normal []byte
	scratch := make([]byte, 0, 64)
	for _, image := range images {
		for i, value := range image {
			if text, ok := converted[&image[i]]; ok {
				value = text
			}
			c := &l.columns[i]
			text, err := c.appendText(scratch, value)
			if err != nil {
				return nil, err
			}
			if normal, err = c.appendNormal(normal[:0], text); err != nil {
				return nil, errAmbiguous // the parser's error might quote the value
			}
			dst = pack(dst, normal)
		}
	}
	return dst, nil
}

// appendText turns one of canal's values into the text that SELECT gives, or nil for NULL.
func (c *column) appendText(dst []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case string:
		return c.appendString(dst, value)
	case []byte:
		return c.appendString(dst, string(value))
	case decimal.Decimal:
		return append(dst, value.StringFixed(c.scale)...), c.expect(kindDecimal)
	case float32:
		return strconv.AppendFloat(dst, float64(value), 'g', -1, 64), c.expect(kindFloat)
	case float64:
		return strconv.AppendFloat(dst, value, 'g', -1, 64), c.expect(kindDouble)
	}
	switch number := reflect.ValueOf(value); {
	case number.CanUint():
		return strconv.AppendUint(dst, number.Uint(), 10), c.expect(kindInteger)
	case number.CanInt():
		return c.appendInteger(dst, number.Int(), number.Type().Bits())
	}
	return nil, errMisfit
}

func (c *column) expect(k kind) error {
	if c.kind != k {
		return errMisfit
	}
	return nil
}

func (c *column) appendString(dst []byte, value string) ([]byte, error) {
	switch c.kind {
	case kindBinary:
		return append(dst, c.padded(value)...), nil
	case kindJSON:
		if value == "" { // what a lax INSERT leaves in a NOT NULL column
			return nil, nil
		}
		if strings.Contains(value, ` 00:00:00.000000"`) { // canal prints a DATE as this, too
			return nil, errAmbiguous
		}
		return append(dst, value...), nil
	case kindText, kindJSONText, kindTemporal, kindTimestamp, kindAddress:
		return append(dst, value...), nil
	default:
		return nil, errMisfit
	}
}

func (c *column) padded(value string) string {
	return value + strings.Repeat("\x00", max(0, c.width-len(value)))
}

func (c *column) appendInteger(dst []byte, value int64, bits int) ([]byte, error) {
	var labels []string
	switch {
	case c.kind == kindInteger && c.unsigned:
		if c.dataType == "mediumint" {
			bits = 24
		}
		return strconv.AppendUint(dst, uint64(value)<<(64-bits)>>(64-bits), 10), nil
	case c.kind == kindInteger:
		return strconv.AppendInt(dst, value, 10), nil
	case c.kind == kindEnum && uint64(value) <= uint64(len(c.labels)):
		labels = c.labels[max(0, value-1):value] // 0 is the empty text that a lax INSERT leaves
	case c.kind == kindSet && uint64(value)>>len(c.labels) == 0:
		for bit, label := range c.labels {
			if value>>bit&1 == 1 {
				labels = append(labels, label)
			}
		}
	default:
		return nil, errMisfit
	}
	text := strings.Join(labels, ",")
	if strings.Contains(text, "?") { // how information_schema prints an emoji
		return nil, errAmbiguous
	}
	return append(dst, text...), nil
}

// conversionsPerQuery stays well below the server's limit on a result's columns.
const conversionsPerQuery = 1000

// convertAtServer prints the values that only the server can print exactly, such as text in one of its
// forty character sets. That takes one query per event, and none for UTF-8 or ASCII.
func (l layout) convertAtServer(ctx context.Context, srv *server, images [][]any) (map[*any]string, error) {
	var terms []string
	var targets []*any
	for _, image := range images {
		for i := range image {
			if term := l.columns[i].conversion(image[i]); term != "" {
				terms, targets = append(terms, term), append(targets, &image[i])
			}
		}
	}
	converted := make(map[*any]string, len(terms))
	for start := 0; start < len(terms); start += conversionsPerQuery {
		end := min(start+conversionsPerQuery, len(terms))
		rows, err := queryText(ctx, srv.conn, "SELECT "+strings.Join(terms[start:end], " v, ")+" v")
		if errorCode(err) != 0 {
			return nil, errAmbiguous
		} else if err != nil {
			return nil, err
		}
		for i, text := range rows[0] {
			converted[targets[start+i]] = text
		}
	}
	return converted, nil
}

// conversion is the SQL that prints the value, or "" if it needs none.
func (c *column) conversion(value any) string {
	if c.kind != kindAddress && (c.charset == "" || strings.HasPrefix(c.charset, "utf8")) {
		return ""
	}
	var raw string
	switch value := value.(type) {
	case string:
		raw = value
	case []byte:
		raw = string(value)
	default:
		return ""
	}
	switch {
	case c.kind == kindAddress:
		return fmt.Sprintf("CAST(x'%x' AS %s)", c.padded(raw), c.dataType)
	case !notASCII[c.charset] && !strings.ContainsFunc(raw, func(r rune) bool { return r >= utf8.RuneSelf }):
		return ""
	}
	return fmt.Sprintf("CONVERT(_%s x'%x' USING utf8mb4)", c.charset, raw)
}

// notASCII holds the character sets in which bytes below 128 are not ASCII.
var notASCII = map[string]bool{"ucs2": true, "utf16": true, "utf16le": true, "utf32": true, "swe7": true}
