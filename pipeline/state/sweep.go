package state

import (
	"slices"

	"rulecast/pipeline/window"
)

// A flush looks at this many keys in Badger for expiry, and two more for each that it wrote.
const minSweep = 1000

// sweep deletes those of the next keys on disk that had expired by the checkpoint.
// What expired later must stay, for a replay starts from there.
func (l *lane) sweep(d *disk, checkpoint *window.Summary, keys int) error {
	var expired []pair
	start := append(slices.Clone(l.prefix), l.cursor...)
	l.cursor = nil
	err := d.scan(l.prefix, start, func(key, value []byte) error {
		name := key[len(l.prefix):]
		if keys--; keys < 0 {
			l.cursor = slices.Clone(name)
			return errEnough
		}
		gone, err := checkpoint.Expired(name, value)
		if gone {
			expired = append(expired, pair{key: slices.Clone(key)})
		}
		return err
	})
	if err != nil || len(expired) == 0 {
		return err
	}
	return d.write(expired)
}
