package workload

import (
	"fmt"
	"math/rand/v2"
)

// A Family makes up conditions of one form, which only rulecast can run. Each hits rarely, so that
// the cost lies in finding the hits and not in writing them.
type Family func(r *rand.Rand, nth int) string

// Rules returns the family's first n.
func (f Family) Rules(seed uint64, n int) []Rule {
	r := rand.New(rand.NewPCG(seed, 3))
	rules := make([]Rule, n)
	for i := range rules {
		rules[i] = Rule{ID: fmt.Sprintf("family-%06d", i), Tag: "family", Expr: f(r, i)}
	}
	return rules
}

// Ranges are narrow bands of the amount.
func Ranges(r *rand.Rand, _ int) string {
	least := r.Int64N(5000_00)
	return between(least, least+5).sql
}

// Prefixes are networks of 256 addresses.
func Prefixes(r *rand.Rand, _ int) string {
	return prefix("ip", fmt.Sprintf("10.%d.%d.", r.IntN(256), r.IntN(256))).sql
}

// Alternatives are ORs over three different fields.
func Alternatives(r *rand.Rand, nth int) string {
	return fmt.Sprintf("user_id = 'u%07d' OR device_id = '%s' OR %s", r.IntN(100_000), deviceID(r.IntN(100_000), 0), Prefixes(r, nth))
}

// AnchoredPatterns are regular expressions with a literal start.
func AnchoredPatterns(r *rand.Rand, _ int) string {
	return fmt.Sprintf("ip REGEXP '^10[.]%d[.]%d[.][0-9]{1,2}$'", r.IntN(256), r.IntN(256))
}

// FreePatterns are regular expressions without a literal start.
func FreePatterns(r *rand.Rand, _ int) string {
	return fmt.Sprintf("ip REGEXP '[0-9][.]%d[.]%d$'", r.IntN(256), r.IntN(256))
}

// Windows all differ, in function, key or length.
func Windows(_ *rand.Rand, nth int) string {
	calls := []string{"COUNT(*)", "SUM(amount)", "AVG(amount)", "MAX(amount)", "SUM(status = 'failed')"}
	keys := []string{"user_id", "device_id", "merchant_id", "product_id"}
	return over(calls[nth%len(calls)], keys[nth/len(calls)%len(keys)], 5*(1+nth/len(calls)/len(keys))) + " > 50000"
}

// DistinctCounts count few and many values per key in turn.
func DistinctCounts(_ *rand.Rand, nth int) string {
	if nth%2 == 0 {
		return over("COUNT(DISTINCT device_id)", "user_id", 60) + " > 3"
	}
	return over("COUNT(DISTINCT user_id)", "merchant_id", 60) + " > 100000"
}
