package integration

import (
	"strings"
	"testing"

	"rulecast/integration/harness"
)

// BenchmarkOperatorCommands times whole commands over 50,000 rules and 100,000 batches. An instance
// records the first batch. The others, each an edit of one rule, are written as it would write them.
func BenchmarkOperatorCommands(b *testing.B) {
	site := harness.New(b)
	const numbers = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000) "
	site.MustExec(`SET cte_max_recursion_depth = 100000;
		INSERT INTO rules (id, expr) ` + numbers + `SELECT CONCAT('r', n), CONCAT('shop = ', n, ' AND amount > 1') FROM numbers WHERE n <= 50000`)
	lines := site.StartLines()
	lines.AwaitBatch(1)
	lines.Finish()
	site.MustExec(`SET cte_max_recursion_depth = 100000;
		SET @row = (SELECT after_row FROM rule_log WHERE row_key = 'r1');
		INSERT INTO rule_batches (id, previous_id, status, source, gap, binlog_file, binlog_pos, author, resume_at) ` + numbers + `
		SELECT n, n - 1, 'applied', 'binlog', FALSE, binlog_file, binlog_pos, 'root@localhost', resume_at FROM numbers, rule_batches WHERE n > 1 ORDER BY n;
		INSERT INTO rule_log (batch_id, table_name, row_key, op, before_row, after_row, changed_in, outcome, version, replaces) ` + numbers + `
		SELECT n, 'rules', 'r1', 'update', REPLACE(@row, '> 1', CONCAT('> ', n - 1)), REPLACE(@row, '> 1', CONCAT('> ', n)), n, 'applied', n, n - 1
		FROM numbers WHERE n > 1;
		UPDATE rule_heads SET batch_id = 100000 WHERE row_key = 'r1';
		UPDATE rules SET expr = 'shop = 1 AND amount > 100000' WHERE id = 'r1'`)

	for _, command := range []string{
		"status", "status --json", "history", "history r1", "history --batch 1", "history --before 3", "history --json",
		"rollback --to 99999 --dry-run", "rollback --to 1 --dry-run",
	} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				if result := harness.Finish(b, site.Command(strings.Fields(command)...)); result.ExitCode != 0 {
					b.Fatal(result.Stderr)
				}
			}
		})
	}
}
