package enrich

import (
	"fmt"

	"rulecast/internal/event"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

// Join fills env.Row with the lookup columns that rules read, and found with each lookup's row.
func Join(set *ruleset.Set, env *condition.Env, scratch *event.Scratch, found [][]byte) error {
	for i, lookup := range set.Lookups {
		var err error
		if found[i], err = lookup.Join(env, scratch); err != nil {
			return fmt.Errorf("its row of the lookup %q cannot be read: %w", lookup.Name, err)
		}
	}
	return nil
}

func (e *Encoder) writeLookups(v *Verdict) {
	opening := `,"lookups":{`
	for i, row := range v.Lookups {
		if len(row) <= len("{}") {
			continue
		}
		lookup := v.Set.Lookups[i]
		e.out.RawStr(opening)
		e.out.Raw(lookup.Label)
		if len(v.Masks) == 0 {
			e.out.Raw(row)
		} else {
			e.out.Buf = e.masker.appendCopy(e.out.Buf, row, columnMasks(v, lookup))
		}
		opening = ","
	}
	if opening == "," {
		e.out.ObjEnd()
	}
}

// columnMasks returns the masks of a lookup's row. Its key column repeats what the row was found by.
func columnMasks(v *Verdict, lookup *ruleset.Lookup) []ruleset.Mask {
	whole, masks := narrow(v.Masks, lookup.Name)
	if whole != 0 {
		masks = append(masks, ruleset.Mask{Field: everyMember, Method: whole})
	}
	for _, column := range lookup.Columns {
		if !lookup.IsKey(column) {
			continue
		}
		if method := maskOf(v.Set, lookup.Key, v.Masks); method != 0 {
			masks = append(masks, ruleset.Mask{Field: column, Method: method})
		}
	}
	return masks
}
