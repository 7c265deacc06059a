package condition

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rulecast/internal/event"
)

// A jsonPath is one of MySQL's, but for those with **.
type jsonPath struct {
	steps []jsonStep
	many  bool // it has a wildcard or range, so its result is an array of all it finds
}

type jsonStep struct {
	inArray  bool
	wildcard bool
	name     string
	from, to int // inclusive; -1 is the last element
}

const indexSyntax = `(\d{1,9}|last(?:\s*-\s*\d{1,9})?)`

var (
	memberStep  = regexp.MustCompile(`^\s*\.\s*(\*|[\pL_$][\pL\pM\pN_$]*|"(?:[^"\\]|\\.)*")`)
	elementStep = regexp.MustCompile(`^\s*\[\s*(?:\*|` + indexSyntax + `(?:\s+to\s+` + indexSyntax + `)?)\s*\]`)
)

func parseJSONPath(text string) (path jsonPath, ok bool) {
	text, ok = strings.CutPrefix(strings.TrimSpace(text), "$")
	for ok && text != "" {
		var step jsonStep
		match := memberStep.FindStringSubmatch(text)
		if match != nil {
			step = jsonStep{name: match[1], wildcard: match[1] == "*"}
			if step.name[0] == '"' {
				name, err := event.FromJSON([]byte(step.name))
				step.name, ok = name.String(), err == nil
			}
		} else if match = elementStep.FindStringSubmatch(text); match != nil {
			step = jsonStep{inArray: true, wildcard: match[1] == "", from: parseIndex(match[1]), to: parseIndex(match[1])}
			if match[2] != "" || step.wildcard {
				step.to, path.many = parseIndex(match[2]), true
			}
		} else {
			return jsonPath{}, false
		}
		path.steps, path.many = append(path.steps, step), path.many || step.wildcard
		text = text[len(match[0]):]
	}
	return path, ok && len(path.steps) <= event.MaxDepth
}

func parseIndex(text string) int {
	n, _ := strconv.Atoi(strings.TrimLeft(text, "last- \t\r\n\f"))
	if strings.HasPrefix(text, "last") {
		return -1 - n
	}
	return n
}

func (p jsonPath) extract(e *Env, v event.Value) event.Value {
	if !p.many {
		var found event.Value
		walk(e, v, p.steps, func(v event.Value) { found = v })
		return found
	}
	var text []byte
	walk(e, v, p.steps, func(v event.Value) { text = v.AppendJSON(append(text, ',')) })
	if text == nil || !e.canBuild(len(text)) {
		return event.Value{}
	}
	text[0] = '['
	return e.read(e.result(event.FromJSON(append(text, ']'))))
}

// walk calls found for each value that steps lead to from v.
func walk(e *Env, v event.Value, steps []jsonStep, found func(event.Value)) {
	if len(steps) == 0 {
		found(v)
		return
	}
	next := func(v event.Value) { walk(e, v, steps[1:], found) }
	switch {
	case !e.afford(v.Size()):
	case steps[0].inArray:
		steps[0].eachElement(v, next)
	default:
		steps[0].eachMember(v, next)
	}
}

func (s jsonStep) eachElement(v event.Value, visit func(event.Value)) {
	from, to := s.bounds(v)
	if !v.IsArray() && !s.wildcard && from <= 0 && to >= 0 {
		visit(v) // what is not an array stands for an array of itself
	}
	i := 0
	for element := range v.Elements() {
		if i > to {
			break
		}
		if i >= from {
			visit(element)
		}
		i++
	}
}

func (s jsonStep) eachMember(v event.Value, visit func(event.Value)) {
	if s.wildcard {
		members := maps.Collect(v.Members())
		for _, name := range slices.SortedFunc(maps.Keys(members), event.CompareNames) {
			visit(members[name])
		}
		return
	}
	last, has := event.Value{}, false
	for name, member := range v.Members() {
		if name == s.name {
			last, has = member, true
		}
	}
	if has {
		visit(last)
	}
}

// bounds returns the first and last element that a step selects.
func (s jsonStep) bounds(array event.Value) (from, to int) {
	if s.wildcard {
		return 0, array.Size()
	}
	from, to = s.from, s.to
	if from < 0 || to < 0 {
		length := max(lengthOf(array), 1)
		if from < 0 {
			from += length
		}
		if to < 0 {
			to += length
		}
	}
	return from, to
}
