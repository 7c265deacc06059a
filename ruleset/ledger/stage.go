package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"rulecast/ruleset"
)

// ErrIncompatible means that the history calls a row live which this build cannot compile.
var ErrIncompatible = errors.New("another release of rulecast accepted a row that this one cannot run: use that release, or change the row while it runs")

const (
	faultsNamed = 10
	faultSize   = 4 << 10
)

// faults says what is wrong with each bad row.
type faults map[Key]string

// add keeps a row's first fault.
func (f faults) add(key Key, err error) {
	if err != nil && f[key] == "" {
		text := err.Error()
		f[key] = strings.ToValidUTF8(text[:min(len(text), faultSize)], "")
	}
}

func (f faults) String() string {
	var lines []string
	for _, key := range slices.SortedFunc(maps.Keys(f), compareKeys) {
		if len(lines) == faultsNamed {
			lines = append(lines, fmt.Sprintf("and %d more bad rows: see rule_held", len(f)-faultsNamed))
			break
		}
		separator := ": "
		if strings.HasPrefix(f[key], "column ") || strings.HasPrefix(f[key], "line ") {
			separator = ", "
		}
		lines = append(lines, key.String()+separator+f[key])
	}
	return strings.Join(lines, "\n")
}

// stage puts the live rows of rules and lookups into the builder, but for those that are bad in themselves.
func (l *Ledger) stage(builder *ruleset.Builder, entries []Entry) faults {
	bad := faults{}
	l.compileRules(entries, bad)
	for _, e := range entries {
		switch row := e.LiveRow(); {
		case e.Table == Rules && row == "":
			builder.DeleteRule(e.Name)
		case e.Table == Rules:
			if rule := l.compiled[row]; rule != nil {
				builder.PutRule(rule, e.Version)
			}
		case row == "":
			builder.DeleteLookup(e.Name)
		default:
			bad.add(e.Key, l.putLookup(builder, row))
		}
	}
	return bad
}

// compileRules works on all cores, since a start may bring tens of thousands.
func (l *Ledger) compileRules(entries []Entry, bad faults) {
	const share = 256
	rules, errs := make([]*ruleset.Rule, len(entries)), make([]error, len(entries))
	compile := func(first int) {
		for i := first; i < min(first+share, len(entries)); i++ {
			if row := entries[i].LiveRow(); entries[i].Table == Rules && row != "" && l.compiled[row] == nil {
				rules[i], errs[i] = l.compileRule(row)
			}
		}
	}
	var group sync.WaitGroup
	for first := share; first < len(entries); first += share {
		group.Go(func() { compile(first) })
	}
	compile(0) // here, so that the usual small change waits for no other thread
	group.Wait()
	if l.compiled == nil {
		l.compiled = make(map[Row]*ruleset.Rule, len(entries))
	}
	for i, e := range entries {
		if bad.add(e.Key, errs[i]); rules[i] != nil {
			l.compiled[e.LiveRow()] = rules[i]
		}
	}
}

func (l *Ledger) compileRule(text Row) (*ruleset.Rule, error) {
	row, err := decodeRule(text)
	if err == nil && row.Mode != ruleset.Off {
		err = text.checkSize()
	}
	if err != nil {
		return nil, err
	}
	return l.set.Compile(row)
}

func (l *Ledger) putLookup(builder *ruleset.Builder, text Row) error {
	row, err := decodeLookup(text)
	if err := cmp.Or(err, text.checkSize()); err != nil {
		return err
	}
	lookup, err := l.set.CompileLookup(row)
	if err == nil {
		builder.PutLookup(lookup)
	}
	return err
}

func putListRow(builder *ruleset.Builder, key Key, text Row) error {
	if text == "" {
		builder.DeleteListRow(key.ListValue())
		return nil
	}
	row, err := decodeListRow([]byte(text))
	if err == nil {
		builder.PutListRow(row)
	}
	return err
}
