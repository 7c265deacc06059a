package ruleset

import "iter"

// DiffRules yields, by id, each rule that was put or deleted between two Sets, as it was and as it is.
// Nil means absent. It reads only the pointers of the rules that the Sets share, which takes some
// nanoseconds each.
func DiffRules(before, after *Set) iter.Seq2[*Rule, *Rule] {
	return func(yield func(was, is *Rule) bool) {
		if before == after {
			return
		}
		older, newer := newRuleCursor(before), newRuleCursor(after)
		defer older.stop()
		defer newer.stop()
		for {
			was, is := older.peek(), newer.peek()
			switch {
			case was == nil && is == nil:
				return
			case was == is || was != nil && is != nil && was.ID == is.ID:
				older.at++
				newer.at++
			case is == nil || was != nil && was.ID < is.ID:
				older.at++
				is = nil
			default:
				newer.at++
				was = nil
			}
			if was != is && !yield(was, is) {
				return
			}
		}
	}
}

// A ruleCursor pulls a page at a time, since each pull costs as much as reading dozens of rules.
type ruleCursor struct {
	next func() ([]*Rule, bool)
	stop func()
	page []*Rule
	at   int
}

func newRuleCursor(s *Set) *ruleCursor {
	const pageSize = 256
	next, stop := iter.Pull(func(yield func([]*Rule) bool) {
		page := make([]*Rule, 0, pageSize)
		for rule := range s.Rules() {
			if page = append(page, rule); len(page) == pageSize {
				if !yield(page) {
					return
				}
				page = page[:0]
			}
		}
		yield(page)
	})
	return &ruleCursor{next: next, stop: stop}
}

// peek returns nil after the last rule.
func (c *ruleCursor) peek() *Rule {
	if c.at == len(c.page) {
		c.page, _ = c.next()
		if c.at = 0; len(c.page) == 0 {
			return nil
		}
	}
	return c.page[c.at]
}
