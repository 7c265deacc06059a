package feed_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/ruleset/feed"
)

const products = `
	CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(20), price DECIMAL(5, 2));
	INSERT INTO products VALUES (1, 'ball', 1.5), (2, 'doll', NULL);
	INSERT INTO lookups (name, source_table, key_column, event_field) VALUES ('product', 'products', 'id', 'product_id');`

func TestALookupFollowsItsTableWithoutBatches(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	in := start(t, feed.Options{DSN: db.DSN})
	db.MustExec(products)
	assert.Equal(t, []string{`lookup product: 1 {"name":"ball","price":1.50}`, `lookup product: 2 {"name":"doll","price":null}`}, contents(in.await(2)))

	db.MustExec("BEGIN; DELETE FROM products WHERE id = 1; UPDATE products SET id = 3, price = 2; COMMIT")
	in.awaitContents(`lookup product: 3 {"name":"doll","price":2.00}`)
	db.MustExec("ALTER TABLE products DROP COLUMN price, ADD COLUMN age INT DEFAULT 3 FIRST")
	in.awaitContents(`lookup product: 3 {"age":3,"name":"doll"}`)
	db.MustExec(`CREATE TABLE fresh (name TEXT, id VARCHAR(9) PRIMARY KEY); INSERT INTO fresh VALUES ('kite', 'k');
		RENAME TABLE products TO old, fresh TO products; INSERT INTO products VALUES ('yo-yo', 'y')`)
	in.awaitContents(`lookup product: k {"name":"kite"}`, `lookup product: y {"name":"yo-yo"}`)
	assert.Len(t, batches(db), 2)

	db.MustExec(`UPDATE lookups SET source_table = 'old', columns = '["AGE"]'`)
	assert.Equal(t, []string{`lookup product: 3 {"AGE":3}`}, contents(in.await(3)))
	past, err := in.At(t.Context(), 2)
	require.NoError(t, err)
	assert.Equal(t, []string{`lookup product: k {"name":"kite"}`, `lookup product: y {"name":"yo-yo"}`}, contents(past))
}

func TestRulesAndLookupRowsOfOneTransactionGoLiveTogether(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec(products + "DELETE FROM products WHERE id = 2")
	instances := []*instance{start(t, feed.Options{DSN: db.DSN, CompareEvery: often}), start(t, feed.Options{DSN: db.DSN, CompareEvery: often})}
	for i := 1; i <= 40; i++ {
		db.MustExec(fmt.Sprintf("BEGIN; REPLACE INTO rules (id, expr) VALUES ('a', '%[1]d'); UPDATE products SET price = %[1]d; COMMIT", i))
		want := []string{fmt.Sprintf("a v%[1]d: %[1]d", i), fmt.Sprintf(`lookup product: 1 {"name":"ball","price":%d.00}`, i)}
		for _, in := range instances {
			require.Equal(t, want, contents(in.await(int64(i+1))))
		}
	}
}

func TestALookupSeesWhatTheBinlogLeavesOut(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec(products + `CREATE TABLE stock (id INT PRIMARY KEY); INSERT INTO stock VALUES (1), (2);
		ALTER TABLE products ADD FOREIGN KEY (id) REFERENCES stock (id) ON DELETE CASCADE`)
	in := start(t, feed.Options{DSN: db.DSN, CompareEvery: often})
	db.MustExec("DELETE FROM stock WHERE id = 1")
	in.awaitContents(`lookup product: 2 {"name":"doll","price":null}`)
}

func TestALookupKeepsItsRowsWhileItsTableIsGone(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec(products)
	in := start(t, feed.Options{DSN: db.DSN})
	before := contents(in.Current())
	problem := func() []string { return []string{fmt.Sprint(in.Health().Err)} }

	db.MustExec("DROP TABLE products")
	eventually(t, []string{`lookup "product": cannot read table ` + db.Name + ".products: it does not exist"}, problem)
	assert.Equal(t, before, contents(in.Current()))

	db.MustExec("CREATE TABLE products (id INT PRIMARY KEY, name TEXT); INSERT INTO products VALUES (7, 'top')")
	in.awaitContents(`lookup product: 7 {"name":"top"}`)
	eventually(t, []string{"<nil>"}, problem)
}

func TestAColumnThatIsDroppedUnderARuleIsReported(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec(products + "INSERT INTO rules (id, expr) VALUES ('dear', 'product.price > 1')")
	start(t, feed.Options{DSN: db.DSN})
	db.MustExec("ALTER TABLE products DROP COLUMN price")
	warning := `the lookup "product" may be wrong: ` + db.Name + `.products no longer has the column "price", which rules read`
	eventually(t, []string{warning}, func() []string { return db.Strings("SELECT warnings FROM rule_status") })

	_, err := feed.Load(t.Context(), feed.LoadOptions{DSN: db.DSN, Rules: fields})
	assert.ErrorContains(t, err, `no longer has the column "price"`)
}

func TestALookupIsHeldUntilItsTableFits(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	in := start(t, feed.Options{DSN: db.DSN, CompareEvery: often})
	db.MustExec("CREATE TABLE prices (sku INT, price INT); INSERT INTO prices VALUES (1, 5), (1, 6), (NULL, 7)")
	for i, c := range []struct{ table, key, fault string }{
		{"nowhere", "sku", "it does not exist"},
		{"prices", "id", `no column "id"`},
		{"prices", "sku", "several rows with the same sku"},
	} {
		db.MustExec("REPLACE INTO lookups (name, source_table, key_column, event_field) VALUES ('p', ?, ?, 'sku')", c.table, c.key)
		assert.Empty(t, in.await(int64(i+2)).Lookups)
		assert.Contains(t, db.Strings("SELECT error FROM rule_held")[0], c.fault)
	}

	db.MustExec("DELETE FROM prices WHERE price = 5")
	assert.Equal(t, []string{`lookup p: 1 {"price":6}`}, contents(in.await(5)))
	// Nothing but the table's own habits keeps the key unique, and only between transactions.
	db.MustExec("BEGIN; INSERT INTO prices VALUES (1, 8); DELETE FROM prices WHERE price = 6; INSERT INTO lists (list, value) VALUES ('l', 'v'); COMMIT")
	assert.Equal(t, []string{"list l: v", `lookup p: 1 {"price":8}`}, contents(in.await(6)))
}

func TestALookupThatTheServerRefusesToReadHoldsNothingUp(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	in := start(t, feed.Options{DSN: db.DSN})
	db.MustExec(`CREATE TABLE two (id INT); INSERT INTO two VALUES (1), (2);
		CREATE VIEW broken AS SELECT id, (SELECT id FROM two) AS other FROM two;
		INSERT INTO lookups (name, source_table, key_column, event_field) VALUES ('p', 'broken', 'id', 'sku');
		INSERT INTO rules (id, expr) VALUES ('later', 'x')`)
	assert.Equal(t, []string{"later v1: x"}, contents(in.await(3)))
	assert.Contains(t, db.Strings("SELECT error FROM rule_held")[0], "more than 1 row")
}

func TestRulesChangeWhileALookupsTableIsLocked(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec(products)
	in := start(t, feed.Options{DSN: db.DSN, CompareEvery: time.Hour})
	before := contents(in.Current())
	loader, err := db.Conn(t.Context())
	require.NoError(t, err)
	defer loader.Close()
	_, err = loader.ExecContext(t.Context(), "LOCK TABLES products WRITE; TRUNCATE products; INSERT INTO products VALUES (7, 'top', 2)")
	require.NoError(t, err)

	db.MustExec("INSERT INTO rules (id, expr) VALUES ('urgent', 'x')")
	assert.Equal(t, append([]string{"urgent v1: x"}, before...), contents(in.await(2)))
	assert.ErrorContains(t, in.Health().Err, "products is locked")

	_, err = loader.ExecContext(t.Context(), "UNLOCK TABLES")
	require.NoError(t, err)
	in.awaitContents("urgent v1: x", `lookup product: 7 {"name":"top","price":2.00}`)
}
