package cdc

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// effects is by the text that SHOW BINLOG EVENTS gives, on shop.rules.
var effects = map[string]effect{
	"use `shop`; alter table RULES add x int":                             changesLayout,
	"/* a view? */ ALTER /*!80000 TABLE */ `shop`.`rules` ADD x INT":      changesLayout,
	"use `shop`; -- note\nRENAME TABLE a TO b, c TO rules":                changesLayout,
	"use `shop`; SET STATEMENT max_statement_time=1 FOR DROP TABLE rules": changesLayout,
	"use `shop`; ALTER TABLE p EXCHANGE PARTITION p0 WITH TABLE rules":    changesLayout,
	"DROP DATABASE shop":         changesLayout,
	"use `shop`; TRUNCATE rules": changesRows,
	"use `shop`; UPDATE a JOIN rules USING (id) SET mode = 'off'":              changesRows,
	"use `elsewhere`; DROP TABLE rules":                                        noEffect,
	"use `shop`; DROP TABLE rules_old, my_rules":                               noEffect,
	"use `shop`; CREATE DEFINER=`table`@`%` VIEW v AS SELECT * FROM rules":     noEffect,
	"use `shop`; CREATE TRIGGER t AFTER DELETE ON rules FOR EACH ROW SET @a=1": noEffect,
	"GRANT SELECT ON shop.rules TO someone":                                    noEffect,
	"use `shop`; CREATE TABLE backup like rules":                               noEffect,
	"CREATE TABLE shop.backup (LIKE shop.rules)":                               noEffect,
	"use `shop`; CREATE TABLE notes (rule INT REFERENCES rules (id))":          noEffect,
	"use `shop`; CREATE TABLE rules LIKE backup":                               changesLayout,
	"use `shop`; CREATE TABLE /* (as before) */ rules (id INT)":                changesLayout,
	"DROP DATABASE shop_test":                                                  noEffect,
}

func TestEffects(t *testing.T) {
	for text, want := range effects {
		require.Equal(t, want, listedStatement(text).effectOn(Table{"shop", "rules"}), text)
	}
}

func FuzzStatement(f *testing.F) {
	for text := range effects {
		f.Add(text, "rules")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		table := Table{"shop", name}
		listedStatement(text).effectOn(table)
		require.Equal(t, changesLayout, newStatement("", "ALTER TABLE "+table.quoted()+" "+text).effectOn(table))
	})
}
