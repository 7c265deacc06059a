package condition

import (
	"errors"
	"maps"

	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

var errNotJSON = errors.New("a text that is used as JSON is not JSON")

// parseJSON reads text as JSON, and leaves other values as they are.
func parseJSON(t term) term {
	if t.class == document {
		return t
	}
	return t.then(document, func(e *Env, v event.Value) event.Value {
		if v.Kind() != event.Text {
			return v
		}
		v, err := event.FromJSON([]byte(v.String()))
		if err != nil {
			return e.fail(errNotJSON)
		}
		return e.read(v)
	}).foldedIf(t.isConstant)
}

// asDocument is for an argument that must be JSON. A field is JSON already, so only literals and
// the results of text functions are parsed.
func (t term) asDocument() term {
	if t.class == textual {
		return parseJSON(t)
	}
	return t
}

// jsonExtract applies the path that is argument 1 to argument 0.
func jsonExtract(c call) term {
	path, ok := parseJSONPath(c.args[1].constant.String())
	if !ok {
		return c.fail(c.node.Args[1].Offset, syntax.Excerpt(c.node.Args[1].String())+" is not a JSON path",
			`write a constant such as '$[0].sku', with .name, ."any name", .*, [n], [last], [m to n] and [*]`)
	}
	return c.args[0].asDocument().then(document, path.extract)
}

func jsonUnquote(c call) term {
	operand := c.args[0]
	operand.class = anything
	return operand.asText()
}

func jsonLength(c call) term {
	operand := c.args[0].asDocument()
	if len(c.args) > 1 {
		operand = jsonExtract(c)
	}
	return operand.then(numeric, func(_ *Env, v event.Value) event.Value {
		switch {
		case v.IsArray():
			return event.FromInt(int64(lengthOf(v)))
		case v.IsObject():
			return event.FromInt(int64(len(maps.Collect(v.Members()))))
		default:
			return event.FromInt(1)
		}
	})
}

func lengthOf(array event.Value) (n int) {
	for range array.Elements() {
		n++
	}
	return n
}

// memberOf compares as JSON does, where "17" is not 17. What is not an array stands for an array of itself.
func memberOf(c call) term {
	value, array := c.args[0].eval, c.args[1].asDocument().eval
	return predicate(func(e *Env) truth {
		v, elements := value(e), array(e)
		if v.IsNull() || elements.IsNull() {
			return isUnknown
		}
		if !elements.IsArray() {
			return truthOf(sameJSON(v, elements))
		}
		for element := range elements.Elements() {
			if v.Kind() == event.JSON && e.read(v).IsNull() {
				return isUnknown
			}
			if sameJSON(v, element) {
				return isTrue
			}
		}
		return isFalse
	})
}

func sameJSON(a, b event.Value) bool {
	if a.Kind() != b.Kind() {
		return false
	}
	order, _ := event.Compare(a, b)
	return order == 0
}
