package workload

import (
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
)

const blockListSize = 10000

// Tables are what judges the events: products to look up, blocked devices and rules.
type Tables struct {
	Products []product
	Blocked  []string
	Rules    []Rule
}

type product struct {
	ID       int    `json:"id"`
	Category string `json:"category_name"`
	Level    string `json:"category_level"`
}

// Tables makes the workload's tables.
func (s Spec) Tables() Tables {
	r := rand.New(rand.NewPCG(s.Seed, 2))
	var t Tables
	for id := 1; id <= products; id++ {
		t.Products = append(t.Products, product{id, categories.draw(r), levels.draw(r)})
	}
	// One user in a hundred has a blocked device. The rest of the list never shows up.
	for _, user := range r.Perm(s.Users)[:min(s.Users/100, blockListSize)] {
		t.Blocked = append(t.Blocked, deviceID(user, 0))
	}
	for user := s.Users; len(t.Blocked) < blockListSize; user++ {
		t.Blocked = append(t.Blocked, deviceID(user, 0))
	}
	t.Rules = generalRules()
	t.Rules = append(t.Rules, merchantRules(r, max(0, s.Rules-len(t.Rules)))...)
	return t
}

// Load fills a migrated database.
func (t Tables) Load(ctx context.Context, db *sql.DB) error {
	for _, statement := range []string{
		`CREATE TABLE products (product_id INT PRIMARY KEY, category_name VARCHAR(64) NOT NULL, category_level VARCHAR(16) NOT NULL)`,
		`INSERT INTO lookups (name, source_table, key_column, event_field, defaults) VALUES ('category',
			CONCAT(DATABASE(), '.products'), 'product_id', 'product_id', '{"category_name":"unknown","category_level":"unknown"}')`,
	} {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	if err := insert(ctx, db, "products", t.Products, func(p product) []any { return []any{p.ID, p.Category, p.Level} }); err != nil {
		return err
	}
	if err := insert(ctx, db, "lists (list, value)", t.Blocked, func(device string) []any { return []any{BlockList, device} }); err != nil {
		return err
	}
	return insert(ctx, db, "rules (id, expr, event_type, tag, decision, priority, alert, mask)", t.Rules, func(r Rule) []any {
		return []any{r.ID, r.Expr, orNull(r.EventType), orNull(r.Tag), orNull(r.Decision), r.Priority, r.Alert, orNull(r.Mask)}
	})
}

func orNull(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }

func insert[Row any](ctx context.Context, db *sql.DB, into string, rows []Row, columns func(Row) []any) error {
	for chunk := range slices.Chunk(rows, 2000) {
		var args []any
		for _, row := range chunk {
			args = append(args, columns(row)...)
		}
		tuple := "(?" + strings.Repeat(",?", len(args)/len(chunk)-1) + ")"
		if _, err := db.ExecContext(ctx, "INSERT INTO "+into+" VALUES "+tuple+strings.Repeat(","+tuple, len(chunk)-1), args...); err != nil {
			return err
		}
	}
	return nil
}

// change is a line of the Flink job's broadcast stream. One of its members is set.
type change struct {
	Product *product `json:"product,omitempty"`
	Entry   *entry   `json:"entry,omitempty"`
	Rule    *Rule    `json:"rule,omitempty"`
	Commit  *commit  `json:"commit,omitempty"`
}

type entry struct {
	List string `json:"list"`
	ID   string `json:"id"`
}

type commit struct {
	ID int `json:"id"`
}

// WriteJSON writes the tables as the Flink job reads them.
func (t Tables) WriteJSON(w io.Writer) error {
	var changes []change
	for _, p := range t.Products {
		changes = append(changes, change{Product: &p})
	}
	for _, device := range t.Blocked {
		changes = append(changes, change{Entry: &entry{BlockList, device}})
	}
	for _, rule := range t.Rules {
		changes = append(changes, change{Rule: &rule})
	}
	encoder := json.NewEncoder(w)
	for _, c := range append(changes, change{Commit: &commit{ID: 1}}) {
		if err := encoder.Encode(c); err != nil {
			return err
		}
	}
	return nil
}
