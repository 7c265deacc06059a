package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
)

// A modelRow is a rule, named r0…, or a row of the list, named v0…. The zero modelRow is no row.
type modelRow struct {
	tag      string // which write this is
	bad, off bool
}

// A batchModel is the rules for batches and held groups, written down plainly. Every rule hits every event.
type batchModel struct {
	table, live map[string]modelRow
	versions    map[string]int
	groups      []map[string]bool
	// statuses and judging are by batch, from 1.
	statuses []string
	judging  [][]string
}

func (m *batchModel) commit(writes map[string]modelRow) {
	maps.DeleteFunc(writes, func(key string, row modelRow) bool { return m.table[key] == row })
	if len(writes) == 0 && len(m.statuses) > 0 {
		return
	}
	maps.Copy(m.table, writes)
	onlyStops, own := true, map[string]bool{}
	for key, row := range writes {
		own[key] = true
		onlyStops = onlyStops && key[0] == 'r' && (row.off || row == modelRow{})
	}
	m.groups = slices.DeleteFunc(m.groups, func(group map[string]bool) bool {
		size := len(group)
		maps.DeleteFunc(group, func(key string, _ bool) bool { _, written := writes[key]; return written })
		if onlyStops || len(group) == size {
			return false
		}
		maps.Copy(own, group)
		return true
	})
	status := "applied"
	if m.release(own) {
		m.groups = slices.DeleteFunc(m.groups, m.release)
	} else {
		maps.DeleteFunc(own, func(key string, _ bool) bool { return m.table[key] == modelRow{} && m.live[key] == modelRow{} })
		status, m.groups = "rejected", append(m.groups, own)
	}

	var judging []string
	for key, row := range m.live {
		if row.tag != "" && !row.off {
			judging = append(judging, fmt.Sprintf("%s %d %s", key, m.versions[key], row.tag))
		}
	}
	slices.Sort(judging)
	m.statuses, m.judging = append(m.statuses, status), append(m.judging, judging)
}

func (m *batchModel) release(group map[string]bool) bool {
	for key := range group {
		if m.table[key].bad && !m.table[key].off {
			return false
		}
	}
	for key := range group {
		if row := m.table[key]; key[0] == 'r' && row.tag != "" && row != m.live[key] {
			m.versions[key]++
		}
		m.live[key] = m.table[key]
	}
	return true
}

func randomWrites(random *rand.Rand, step int) (writes map[string]modelRow, statements string) {
	writes = map[string]modelRow{}
	for i := range 1 + random.IntN(3) {
		key, row := fmt.Sprint("r", random.IntN(7)), modelRow{}
		switch dice := random.IntN(10); {
		case dice < 1:
			key = fmt.Sprint("v", random.IntN(3))
			statements += fmt.Sprintf("DELETE FROM lists WHERE value = '%s';", key)
		case dice < 3:
			key, row = fmt.Sprint("v", random.IntN(3)), modelRow{tag: "listed"}
			statements += fmt.Sprintf("REPLACE INTO lists (list, value) VALUES ('l', '%s');", key)
		case dice < 5:
			statements += fmt.Sprintf("DELETE FROM rules WHERE id = '%s';", key)
		default:
			row = modelRow{tag: fmt.Sprintf("t%d.%d", step, i), bad: random.IntN(5) == 0, off: random.IntN(6) == 0}
			statements += fmt.Sprintf("REPLACE INTO rules (id, expr, tag, mode) VALUES ('%s', IF(%t, '1 == 1', 'TRUE'), '%s', IF(%t, 'off', 'live'));",
				key, row.bad, row.tag, row.off)
		}
		writes[key] = row
	}
	return writes, statements
}

// judgedRules describes the rules that hit as batchModel does.
func judgedRules(t *testing.T, verdict harness.Tagged) (rules []string) {
	require.Len(t, verdict.Tags, len(verdict.Hits))
	for i, hit := range verdict.Hits {
		rules = append(rules, fmt.Sprintf("%s %d %s", hit.Rule, hit.Version, verdict.Tags[i]))
	}
	return rules
}

func TestMySQLHistoryRebuildsTheRulesThatJudgedEachEvent(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			runBatchModel(t, rand.New(rand.NewPCG(seed, 4)))
		})
	}
}

func runBatchModel(t *testing.T, random *rand.Rand) {
	const probe = `{"ts": 1800000000}`
	site := harness.New(t)
	model := &batchModel{table: map[string]modelRow{}, live: map[string]modelRow{}, versions: map[string]int{}}
	model.commit(nil)
	instances := []*harness.Lines{site.StartLines(), site.StartLines()}
	var verdicts []harness.Tagged
	newest := map[*harness.Lines]int64{}
	judge := func(until int) {
		for _, in := range instances {
			if !in.Running() {
				continue
			}
			in.JudgeUntil(probe, func(verdict harness.Tagged) bool {
				require.GreaterOrEqual(t, verdict.Batch, newest[in])
				verdicts, newest[in] = append(verdicts, verdict), verdict.Batch
				return verdict.Batch >= int64(until)
			})
		}
	}
	catchUp := func() {
		for _, in := range instances {
			if !in.Running() {
				in.Start()
			}
		}
		judge(len(model.statuses))
	}
	commit := func(writes map[string]modelRow, statements string) {
		site.MustExec("BEGIN;" + statements + "COMMIT")
		model.commit(writes)
	}
	catchUp()

	for step := range 150 {
		writes, statements := randomWrites(random, step)
		switch dice := random.IntN(30); {
		case dice < 3:
			site.MustExec("BEGIN;" + statements + "ROLLBACK")
		case dice < 5:
			commit(writes, statements)
			instances[random.IntN(len(instances))].Kill()
		case dice < 7:
			catchUp()
		case dice < 9:
			// Transactions on either side of DDL may share a snapshot, and the model could not number them.
			catchUp()
			ddl := []string{
				fmt.Sprintf("ALTER TABLE rules ADD COLUMN c%d INT FIRST", step),
				"CREATE TABLE fresh LIKE rules; INSERT INTO fresh SELECT * FROM rules; RENAME TABLE rules TO old, fresh TO rules; DROP TABLE old",
				"TRUNCATE lists",
			}[random.IntN(3)]
			if site.MustExec(ddl); ddl == "TRUNCATE lists" {
				model.commit(map[string]modelRow{"v0": {}, "v1": {}, "v2": {}})
				catchUp()
			}
			row := modelRow{tag: fmt.Sprint("after", step)}
			commit(map[string]modelRow{"r9": row}, fmt.Sprintf("REPLACE INTO rules (id, expr, tag) VALUES ('r9', 'TRUE', '%s');", row.tag))
			catchUp()
			for _, in := range instances {
				in.Kill() // it may have adopted that batch while its own stream is still at the DDL
			}
		default:
			commit(writes, statements)
			judge(random.IntN(2) * len(model.statuses))
		}
	}
	catchUp()

	require.Equal(t, model.statuses, site.Strings("SELECT status FROM rule_batches ORDER BY id"))
	require.Contains(t, model.statuses, "rejected")
	rules := make([][]string, len(model.judging))
	for i, want := range model.judging {
		rules[i] = site.Strings(`SELECT CONCAT_WS(' ', rule_id, version, tag) FROM rule_versions
			WHERE from_batch <= ? AND (to_batch > ? OR to_batch IS NULL) AND mode <> 'off' ORDER BY rule_id`, i+1, i+1)
		query := strings.NewReplacer("stolen-devices", "l", "<= 4", fmt.Sprint("<= ", i+1)).Replace(provenanceSQL(t)["What was on this list at this batch?"])
		got := slices.Clone(rules[i])
		for _, value := range site.Strings(query) {
			got = append(got, value+" 0 listed")
		}
		require.Equal(t, want, got, "the history at batch %d", i+1)
	}
	for _, verdict := range verdicts {
		require.Equal(t, rules[verdict.Batch-1], judgedRules(t, verdict), "an event of batch %d", verdict.Batch)
	}
	for range 5 {
		i := random.IntN(len(rules))
		replayed := site.Replay([]string{probe}, "--batch", fmt.Sprint(i+1)).Tagged[0]
		assert.Equal(t, rules[i], judgedRules(t, replayed), "a replay of batch %d", i+1)
	}
}

func TestMySQLThreeInstancesWriteOneGaplessHistory(t *testing.T) {
	t.Parallel()
	const transactions = 300
	site := harness.New(t)
	site.MustExec("INSERT INTO rules (id, expr) VALUES ('a', 'TRUE'), ('b', 'TRUE')")
	instances := []*harness.Lines{site.StartLines(), site.StartLines(), site.StartLines()}
	for _, in := range instances {
		in.AwaitBatch(1)
	}
	want := []string{"1 0 2"}
	for i := 1; i <= transactions; i++ {
		site.MustExec("UPDATE rules SET priority = ?", i)
		want = append(want, fmt.Sprintf("%d %d 2", i+1, i))
	}
	for _, in := range instances {
		in.AwaitBatch(transactions + 1)
		assert.Equal(t, []harness.Hit{{Rule: "a", Version: transactions + 1}, {Rule: "b", Version: transactions + 1}}, in.Judge("{}").Hits)
		in.Finish()
		assert.NotContains(t, in.Log(), "retrying")
	}
	assert.Equal(t, want, site.Strings(`
		SELECT CONCAT_WS(' ', b.id, MIN(v.priority), COUNT(v.version)) FROM rule_batches b
		LEFT JOIN rule_versions v ON v.from_batch = b.id AND v.version = b.id GROUP BY b.id ORDER BY b.id`))
	assert.Equal(t, []string{fmt.Sprint(transactions)}, site.Strings("SELECT COUNT(DISTINCT binlog_file, binlog_pos) FROM rule_batches WHERE source = 'binlog'"))
}
