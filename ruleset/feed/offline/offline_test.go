package offline_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/pause"
	"rulecast/ruleset"
	"rulecast/ruleset/feed/offline"
)

var errCrash = errors.New("crashed")

// A memoryStore fails every write once it has made writesLeft more.
type memoryStore struct {
	values     map[string][]byte
	writesLeft int
	written    int // bytes
}

func newStore() *memoryStore { return &memoryStore{values: map[string][]byte{}, writesLeft: -1} }

func (s *memoryStore) Get(key string) ([]byte, error) { return s.values[key], nil }

func (s *memoryStore) Put(key string, value []byte) error {
	if s.writesLeft == 0 {
		return errCrash
	}
	s.writesLeft--
	s.written += len(value)
	if s.values[key] = slices.Clone(value); value == nil {
		delete(s.values, key)
	}
	return nil
}

func (s *memoryStore) Delete(key string) error { return s.Put(key, nil) }

func (s *memoryStore) Each(prefix string, visit func(string, []byte) error) error {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if strings.HasPrefix(key, prefix) {
			if err := visit(key, s.values[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

var empty = ruleset.Empty(ruleset.Options{KeyField: "user_id", TypeField: "type", TimeField: "ts"})

func randomNext(t *testing.T, random *rand.Rand, set *ruleset.Set) *ruleset.Set {
	b := set.Edit()
	for range random.IntN(6) {
		name, key, n := fmt.Sprint("n", random.IntN(3)), fmt.Sprint(random.IntN(5)), random.IntN(3)
		switch random.IntN(10) {
		case 0, 1:
			row := ruleset.NewRuleRow(name, "x > "+key)
			row.EventType, row.Alert, row.Mask, row.EffectiveFrom = new(""), n > 0, `{"card":"last4"}`, ruleset.Timestamp(n*1000)
			rule, err := set.Compile(row)
			require.NoError(t, err)
			b.PutRule(rule, int(set.Batch))
		case 2:
			b.DeleteRule(name)
		case 3:
			b.PutListRow(ruleset.ListRow{List: name, Value: key, ExpiresAt: ruleset.Timestamp(n), Note: `"why"`})
		case 4:
			b.DeleteListRow(name, key)
		case 5:
			lookup, err := set.CompileLookup(ruleset.LookupRow{Name: name, EventField: "f" + key, Defaults: `{"a":1}`})
			require.NoError(t, err)
			b.PutLookup(lookup)
		case 6:
			b.DeleteLookup(name)
		case 7:
			b.DeleteLookupRow(name, key)
		default:
			b.PutLookupRow(name, key, fmt.Appendf(nil, `{"a":%d}`, n))
		}
	}
	next, err := b.Build(set.Batch + 1)
	require.NoError(t, err)
	return next
}

type contents struct {
	Batch      int64
	Rules      []ruleset.RuleRow
	Versions   []int
	ListRows   map[ruleset.ListRow]bool
	LookupRows map[ruleset.LookupRow]map[string][]byte
}

func contentsOf(set *ruleset.Set) contents {
	c := contents{Batch: set.Batch, ListRows: map[ruleset.ListRow]bool{}, LookupRows: map[ruleset.LookupRow]map[string][]byte{}}
	for rule := range set.Rules() {
		c.Rules, c.Versions = append(c.Rules, rule.RuleRow), append(c.Versions, rule.Version)
	}
	for row := range set.ListRows() {
		c.ListRows[row] = true
	}
	for _, lookup := range set.Lookups {
		c.LookupRows[lookup.LookupRow] = maps.Collect(lookup.Rows.All())
	}
	return c
}

func TestACrashAtAnyWriteLeavesAWholeSet(t *testing.T) {
	random, store := rand.New(rand.NewPCG(7, 7)), newStore()
	saver := offline.New(store, "db", empty)
	set := randomNext(t, random, empty)
	require.NoError(t, saver.Save(set, time.Time{}, pause.NewPacer(t.Context())))
	for stored := set; set.Batch < 200; {
		if set, store.writesLeft = randomNext(t, random, set), -1; random.IntN(4) == 0 {
			store.writesLeft = random.IntN(4)
		}
		failed := saver.Save(set, time.Unix(set.Batch, 0), pause.NewPacer(t.Context()))
		loaded, heard, err := offline.New(store, "db", empty).Load()
		require.NoError(t, err)
		if failed == nil || loaded.Batch == set.Batch {
			stored = set
			assert.Equal(t, set.Batch, heard.Unix())
		}
		require.Equal(t, contentsOf(stored), contentsOf(loaded))
		if failed != nil && random.IntN(2) == 0 {
			saver = offline.New(store, "db", empty)
		}
	}
}

func TestSavingCostsWhatChangedAndTheCopyStaysSmall(t *testing.T) {
	const rows, saves = 20_000, 3000
	store, set := newStore(), empty
	saver := offline.New(store, "db", empty)
	save := func(count int) {
		b := set.Edit()
		for i := range count {
			b.PutListRow(ruleset.ListRow{List: "l", Value: fmt.Sprint(i), ExpiresAt: ruleset.Timestamp(set.Batch)})
		}
		var err error
		set, err = b.Build(set.Batch + 1)
		require.NoError(t, err)
		require.NoError(t, saver.Save(set, time.Time{}, pause.NewPacer(t.Context())))
	}
	save(rows)
	whole := store.written
	for range saves {
		save(1)
	}
	assert.Less(t, store.written, whole*saves/100)
	assert.Less(t, len(store.values), saves/2)
}

func TestASetOfManyChunksComesBackWhole(t *testing.T) {
	b, store := empty.Edit(), newStore()
	for i := range 5000 {
		b.PutListRow(ruleset.ListRow{List: "l", Value: fmt.Sprint(i, strings.Repeat("x", i%500))})
	}
	set, err := b.Build(1)
	require.NoError(t, err)
	require.NoError(t, offline.New(store, "db", empty).Save(set, time.Time{}, pause.NewPacer(t.Context())))
	require.Greater(t, len(store.values), 3)
	loaded, _, err := offline.New(store, "db", empty).Load()
	require.NoError(t, err)
	assert.Equal(t, contentsOf(set), contentsOf(loaded))
}

func TestACopyThatDoesNotFitIsNotUsed(t *testing.T) {
	store := newStore()
	set, _, err := offline.New(store, "db", empty).Load()
	require.NoError(t, err)
	assert.Nil(t, set)

	require.NoError(t, offline.New(store, "db", empty).Save(randomNext(t, rand.New(rand.NewPCG(1, 1)), empty), time.Time{}, pause.NewPacer(t.Context())))
	_, _, err = offline.New(store, "other", empty).Load()
	assert.ErrorContains(t, err, `of the database "db"`)

	store.values["head"] = []byte(`{"Format": 3, "Batch": 1}`)
	_, _, err = offline.New(store, "db", empty).Load()
	assert.ErrorContains(t, err, "format 3")
}
