package ruleset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rulecast/internal/event"
)

// A MaskMethod says how a value is hidden. A greater method hides more.
type MaskMethod uint8

// The methods of rules.mask.
const (
	Last4 MaskMethod = iota + 1
	Hash
	Redact
	Remove
)

var maskMethodNames = []string{Last4: "last4", Hash: "hash", Redact: "redact", Remove: "remove"}

func (m MaskMethod) String() string { return maskMethodNames[m] }

// A Mask hides a field of the events that its rule hits.
type Mask struct {
	Field  string // dotted
	Method MaskMethod
}

func (m Mask) key() string { return m.Field + ":" + m.Method.String() }

func maskKeys(rule *Rule) []string {
	if rule.Mode != Live {
		return nil
	}
	keys := make([]string, len(rule.Masks))
	for i, mask := range rule.Masks {
		keys[i] = mask.key()
	}
	return keys
}

// liveMasks returns each distinct mask once.
func (s *Set) liveMasks() []Mask {
	var masks []Mask
	for key, rule := range s.maskUsers.each() {
		masks = append(masks, rule.Masks[slices.Index(maskKeys(rule), key)])
	}
	return masks
}

func parseMasks(column JSON) ([]Mask, error) {
	var methods map[string]string
	if !column.decode(&methods) {
		return nil, errors.New(`mask is not an object of fields and methods: write it like {"card.number": "last4"}`)
	}
	var masks []Mask
	for _, field := range slices.Sorted(maps.Keys(methods)) {
		method := slices.Index(maskMethodNames, methods[field])
		if method < int(Last4) {
			return nil, fmt.Errorf(`mask of %q has the unknown method %q: use "last4", "hash", "redact" or "remove"`, field, methods[field])
		}
		// Any other notation for a path would match nothing, and so leak what it was meant to hide.
		path := event.ParsePath(field)
		if field == "" || slices.Contains(path, "") || path[0] == "$" || strings.ContainsAny(field, "[]*`") {
			return nil, fmt.Errorf(`mask of %q does not name a field: join names with dots, like "card.number", also through arrays`, field)
		}
		masks = append(masks, Mask{Field: field, Method: MaskMethod(method)})
	}
	return masks, nil
}
