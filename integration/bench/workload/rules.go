package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A Rule is a row of rulecast's table. As JSON it is the same rule for the Flink job, where it hits
// when all of its conditions hold, or when its window's value is above the limit.
type Rule struct {
	ID        string `json:"id"`
	EventType string `json:"event_type,omitempty"`
	Tag       string `json:"tag,omitempty"`
	Decision  string `json:"decision,omitempty"`
	Priority  int    `json:"priority,omitempty"`
	Alert     bool   `json:"alert,omitempty"`

	Expr string `json:"-"`
	Mask string `json:"-"`

	All    []condition `json:"all,omitempty"`
	Window *window     `json:"window,omitempty"`
}

type condition struct {
	Field  string   `json:"field"`
	Op     string   `json:"op"` // in, not_in, prefix, in_list, or range (of cents, both ends included)
	Values []string `json:"values,omitempty"`
	Min    *int64   `json:"min,omitempty"`
	Max    *int64   `json:"max,omitempty"`
	sql    string
}

type window struct {
	Sum    bool   `json:"sum"` // of amount, in cents; else a count
	Key    string `json:"key"`
	Millis int64  `json:"millis"`
	Above  int64  `json:"above"`
	Expr   string `json:"expr"`
}

// BlockRule hits events whose device is on BlockList.
const BlockRule, BlockList = "blocked-device", "blocked_devices"

// generalRules are 17 without state and 3 with windows. Each hits between 0.1% and 1.2% of the usual events.
func generalRules() []Rule {
	const name, level = "category.category_name", "category.category_level"
	return []Rule{
		plain(BlockRule, "", "blocked", "block", 100, inList("device_id", BlockList)),
		plain("huge-order", "order", "big", "block", 90, above(1500_00)),
		plain("watched-country", "", "geo", "review", 50, in("user.country", "XA", "XB", "XC")),
		plain("big-order", "order", "big", "review", 40, above(750_00)),
		plain("restricted-product", "order", "restricted", "review", 40, in(level, "restricted")),
		plain("proxy-range", "", "proxy", "review", 30, prefix("ip", "10.66.")),
		plain("proxy-login", "login", "proxy", "challenge", 30, prefix("ip", "10.20")),
		plain("gift-card", "order", "gift-card", "review", 20, in(name, "gift_cards"), above(100_00)),
		plain("api-big", "order", "api", "review", 20, in("channel", "api"), above(300_00)),
		plain("luxury-abroad", "order", "luxury", "review", 10,
			in(name, "jewelry", "electronics"), notIn("user.country", "US", "GB", "DE"), above(150_00)),
		plain("micro-order", "order", "card-testing", "", 0, below(2_00)),
		plain("failed-big", "order", "failed", "", 0, in("status", "failed"), above(200_00)),
		plain("failed-login", "login", "failed", "", 0, in("status", "failed")),
		plain("currency-mismatch", "order", "currency", "", 0, in("user.country", "US"), notIn("currency", "USD")),
		plain("unknown-product", "order", "catalog", "", 0, in(name, "unknown")),
		plain("dispute", "order", "dispute", "", 0, in("status", "chargeback", "disputed")),
		plain("just-under-limit", "order", "structuring", "", 0, between(450_00, 499_99)),
		windowed("user-burst", "velocity", window{Key: "user_id", Millis: 10 * 60_000, Above: 40}),
		windowed("user-spend", "spend", window{Sum: true, Key: "user_id", Millis: 60 * 60_000, Above: 20_000_00}),
		windowed("device-burst", "velocity", window{Key: "device_id", Millis: 5 * 60_000, Above: 15}),
	}
}

func merchantRules(r *rand.Rand, n int) []Rule {
	var rules []Rule
	order := r.Perm(merchants)
	for i := range n {
		all := []condition{in("merchant_id", merchantID(order[i%merchants])), above(100 * (200 + r.Int64N(800)))}
		switch r.IntN(4) {
		case 0:
			all = append(all, in("channel", channels.draw(r)))
		case 1:
			all = append(all, notIn("user.country", countries.draw(r)))
		}
		rules = append(rules, plain(fmt.Sprintf("merchant-%06d", i), "order", "merchant-limit", "review", 5, all...))
	}
	return rules
}

func plain(id, eventType, tag, decision string, priority int, all ...condition) Rule {
	parts := make([]string, len(all))
	for i, c := range all {
		parts[i] = c.sql
	}
	return Rule{ID: id, EventType: eventType, Tag: tag, Decision: decision, Priority: priority, All: all, Expr: strings.Join(parts, " AND ")}
}

func windowed(id, tag string, w window) Rule {
	call, limit := "COUNT(*)", fmt.Sprint(w.Above)
	if w.Sum {
		call, limit = "SUM(amount)", money(w.Above)
	}
	w.Expr = over(call, w.Key, int(w.Millis/60_000))
	return Rule{ID: id, Tag: tag, Decision: "review", Priority: 60, Alert: true, Window: &w, Expr: w.Expr + " > " + limit}
}

func over(call, key string, minutes int) string {
	return fmt.Sprintf("%s OVER (PARTITION BY %s RANGE INTERVAL %d MINUTE PRECEDING)", call, key, minutes)
}

func in(field string, values ...string) condition { return oneOf(field, "in", "=", "IN", values) }

func notIn(field string, values ...string) condition {
	return oneOf(field, "not_in", "<>", "NOT IN", values)
}

func oneOf(field, op, sqlForOne, sqlForMany string, values []string) condition {
	sql := fmt.Sprintf("%s %s '%s'", field, sqlForOne, values[0])
	if len(values) > 1 {
		sql = fmt.Sprintf("%s %s ('%s')", field, sqlForMany, strings.Join(values, "', '"))
	}
	return condition{Field: field, Op: op, Values: values, sql: sql}
}

func prefix(field, start string) condition {
	return condition{Field: field, Op: "prefix", Values: []string{start}, sql: field + " LIKE '" + start + "%'"}
}

func inList(field, list string) condition {
	return condition{Field: field, Op: "in_list", Values: []string{list}, sql: field + " IN (SELECT value FROM lists WHERE list = '" + list + "')"}
}

func above(cents int64) condition {
	return condition{Field: "amount", Op: "range", Min: new(cents + 1), sql: "amount > " + money(cents)}
}

func below(cents int64) condition {
	return condition{Field: "amount", Op: "range", Max: new(cents - 1), sql: "amount < " + money(cents)}
}

func between(least, most int64) condition {
	return condition{Field: "amount", Op: "range", Min: &least, Max: &most, sql: "amount BETWEEN " + money(least) + " AND " + money(most)}
}
