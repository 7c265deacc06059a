package index

import (
	"cmp"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// A field holds the rules that are found through one subject.
type field[T comparable] struct {
	slot       int
	expr       *condition.Expr
	texts      matcher[string, T]  // the quoted and words classes, for text
	numeric    matcher[float64, T] // for numbers and for text
	quoted     matcher[float64, T] // for numbers
	prefixes   spanTree[string, T]
	substrings substringSet[T]
	byClass    [classes][]posting[T] // for values that are an error to a whole class
}

type matcher[K cmp.Ordered, T comparable] struct {
	keys  keyTable[T]
	spans spanTree[K, T]
}

func (m *matcher[K, T]) add(keys []string, spans []span[K], p posting[T]) {
	for _, key := range keys {
		m.keys.add(key, p)
	}
	m.spans.add(spans, p)
}

func (m *matcher[K, T]) seal() {
	m.keys.seal()
	m.spans.seal()
}

func (f *field[T]) add(t *test, p posting[T]) {
	f.byClass[t.class] = append(f.byClass[t.class], p)
	switch t.class {
	case numeric:
		f.numeric.add(t.numberKeys, t.numberSpan, p)
	case quoted:
		f.quoted.add(t.numberKeys, t.numberSpan, p)
		f.texts.add(t.textKeys, t.textSpan, p)
	case words:
		f.texts.add(t.textKeys, t.textSpan, p)
	case prefixes:
		f.prefixes.add(t.textSpan, p)
	default:
		f.substrings.add(t.textKeys[0], p)
	}
}

func (f *field[T]) seal() {
	f.texts.seal()
	f.numeric.seal()
	f.quoted.seal()
	f.prefixes.seal()
}

func (f *field[T]) search(s *search[T]) {
	v, ok := s.env.Row[f.slot], true
	if f.expr != nil {
		v, ok = f.evaluate(s.env)
	}
	if !ok {
		for _, postings := range &f.byClass {
			s.take(postings)
		}
		return
	}
	switch v.Kind() {
	case event.Null:
		return
	case event.Number:
		searchNumber(&f.numeric, s, v)
		if len(f.byClass[quoted]) > 0 {
			searchNumber(&f.quoted, s, v)
		}
		if all := f.byClass[words]; len(all) > 0 {
			s.take(all)
		}
	default: // An object or an array compares as its text.
		f.searchText(s, v)
	}
	if len(f.prefixes) > 0 {
		f.prefixes.search(s, v.String())
	}
	if all := f.byClass[substrings]; len(all) > 0 {
		f.substrings.search(s, v.String(), all)
	}
}

// evaluate fails if the expression has an error, which is then for each of its rules to count.
func (f *field[T]) evaluate(env *condition.Env) (v event.Value, ok bool) {
	earlier := env.Err
	env.Err = nil
	v = f.expr.Eval(env)
	ok, env.Err = env.Err == nil, earlier
	return v, ok
}

func (f *field[T]) searchText(s *search[T], v event.Value) {
	text := v.String()
	f.texts.keys.search(s, text)
	if len(f.texts.spans) > 0 {
		f.texts.spans.search(s, text)
	}
	if len(f.byClass[numeric]) == 0 {
		return
	}
	number, err := v.Number()
	if err != nil {
		s.take(f.byClass[numeric])
		return
	}
	searchNumber(&f.numeric, s, number)
}

func searchNumber[T comparable](m *matcher[float64, T], s *search[T], number event.Value) {
	if len(m.keys.postings) > 0 {
		m.keys.search(s, s.env.Key(number))
	}
	if len(m.spans) > 0 {
		m.spans.search(s, approximate(number))
	}
}
