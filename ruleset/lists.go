package ruleset

import (
	"encoding/binary"
	"iter"
	"runtime"
	"strings"
	"unicode"

	"rulecast/internal/table"
)

// A list maps each row's value, as written, to the rest of the row. Rows that differ only in
// padding stay apart, so deleting one keeps the other.
type list = table.Map

// trimPadding drops what a spreadsheet's export leaves around a value.
func trimPadding(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

func packListRow(dst []byte, row ListRow) []byte {
	return append(binary.AppendVarint(dst, int64(row.ExpiresAt)), row.Note...)
}

func unpackListRow(name, value string, packed []byte) *ListRow {
	if packed == nil {
		return nil
	}
	expiry, size := binary.Varint(packed)
	return &ListRow{List: name, Value: value, ExpiresAt: Timestamp(expiry), Note: JSON(packed[size:])}
}

func (s *Set) list(name string) *list {
	if found, ok := s.lists.Get(keyed[*list]{key: name}); ok {
		return found.value
	}
	return table.New(table.Options{SpillDir: s.Options.SpillDir, Fold: trimPadding})
}

// Contains reports whether a row of the list has the key as its value, and has not expired at the event time.
func (s *Set) Contains(name, key string, at int64) bool {
	found, ok := s.lists.Get(keyed[*list]{key: name})
	return ok && found.value.Any(key, func(packed []byte) bool {
		expiry, _ := binary.Varint(packed)
		return !Timestamp(expiry).passed(at)
	})
}

// ListLen counts a list's rows, also the expired ones.
func (s *Set) ListLen(name string) int { return s.list(name).Len() }

// ListRow returns the row with exactly this value.
func (s *Set) ListRow(name, value string) (ListRow, bool) {
	packed, ok := s.list(name).Get(value)
	if !ok {
		return ListRow{}, false
	}
	defer runtime.KeepAlive(s)
	return *unpackListRow(name, value, packed), true
}

// ListRows yields every row, list by list.
func (s *Set) ListRows() iter.Seq[ListRow] {
	return func(yield func(ListRow) bool) {
		s.lists.Ascend(func(l keyed[*list]) bool {
			for value, packed := range l.value.All() {
				if !yield(*unpackListRow(l.key, value, packed)) {
					return false
				}
			}
			return true
		})
	}
}

// DiffLists yields each list row that differs between two Sets, as it was and as it is. Nil means absent.
func DiffLists(before, after *Set) iter.Seq2[*ListRow, *ListRow] {
	return func(yield func(was, is *ListRow) bool) {
		more := true
		diff := func(l keyed[*list]) bool {
			for change := range table.Diff(before.list(l.key), after.list(l.key)) {
				if more = yield(unpackListRow(l.key, change.Key, change.Before), unpackListRow(l.key, change.Key, change.After)); !more {
					break
				}
			}
			return more
		}
		before.lists.Ascend(diff)
		after.lists.Ascend(func(l keyed[*list]) bool { return more && (before.lists.Has(l) || diff(l)) })
	}
}

// PutListRow adds or replaces a row.
func (b *Builder) PutListRow(row ListRow) {
	b.packed = packListRow(b.packed[:0], row)
	b.editList(row.List).Put(row.Value, b.packed)
}

// DeleteListRow removes the row with exactly this value, if there is one.
func (b *Builder) DeleteListRow(name, value string) { b.editList(name).Delete(value) }

func (b *Builder) editList(name string) *table.Builder {
	if b.listEdits[name] == nil {
		b.listEdits[name] = b.next.list(name).Edit()
	}
	return b.listEdits[name]
}

func (b *Builder) buildLists() error {
	for name, edit := range b.listEdits {
		rows, err := edit.Build()
		if err != nil {
			return err
		}
		if item := (keyed[*list]{name, rows}); rows.Len() > 0 {
			b.next.lists.ReplaceOrInsert(item)
		} else {
			b.next.lists.Delete(item)
		}
	}
	return nil
}
