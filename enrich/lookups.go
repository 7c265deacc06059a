package enrich

import "rulecast/ruleset"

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
