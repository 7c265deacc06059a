package index

import (
	"slices"
	"strings"
)

// longestSubstring is how much of a substring is indexed. It bounds the passes over a text.
const longestSubstring = 48

// probesPerRule is how many hash probes cost as much as evaluating a pattern.
const probesPerRule = 4

// A substringSet finds its members in a text with one pass for each length that they have.
type substringSet[T comparable] struct {
	postings map[string][]posting[T]
	lengths  []int
}

func (set *substringSet[T]) add(substring string, p posting[T]) {
	if set.postings == nil {
		set.postings = map[string][]posting[T]{}
	}
	set.postings[substring] = append(set.postings[substring], p)
	if !slices.Contains(set.lengths, len(substring)) {
		set.lengths = append(set.lengths, len(substring))
	}
}

// search takes all the postings if evaluating their rules is quicker than the passes.
func (set *substringSet[T]) search(s *search[T], text string, all []posting[T]) {
	if len(text)*len(set.lengths) > probesPerRule*len(all) {
		s.take(all)
		return
	}
	for _, length := range set.lengths {
		for at := 0; at+length <= len(text); at++ {
			part := text[at : at+length]
			// Only the first occurrence counts, so that each posting is taken once.
			if postings := set.postings[part]; postings != nil && strings.Index(text, part) == at {
				s.take(postings)
			}
		}
	}
}
