package ruleset_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/ruleset"
)

func TestDiffRulesGivesExactlyWhatWasPutOrDeleted(t *testing.T) {
	const ids = 2000 // several pages
	random, sets := rand.New(rand.NewPCG(3, 3)), []*ruleset.Set{empty()}
	for _, edits := range []int{1, 2 * ids, 0, 1, 5, ids, 1} {
		last := sets[len(sets)-1]
		sets = append(sets, edit(t, last, func(b *ruleset.Builder) {
			for range edits {
				compiled, err := last.Compile(rule(strconv.Itoa(random.IntN(ids)), "x = 1"))
				require.NoError(t, err)
				if b.PutRule(compiled, 1); random.IntN(3) == 0 {
					b.DeleteRule(compiled.ID)
				}
			}
		}))
	}
	for _, before := range sets {
		for _, after := range sets {
			want := map[[2]*ruleset.Rule]bool{}
			for id := range ids {
				if was, is := before.Rule(strconv.Itoa(id)), after.Rule(strconv.Itoa(id)); was != is {
					want[[2]*ruleset.Rule{was, is}] = true
				}
			}
			for was, is := range ruleset.DiffRules(before, after) {
				require.True(t, want[[2]*ruleset.Rule{was, is}])
				delete(want, [2]*ruleset.Rule{was, is})
			}
			require.Empty(t, want)
		}
	}
}
