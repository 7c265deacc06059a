package state

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"
	"github.com/dustin/go-humanize"
)

// A pair is a key and its value. A nil value deletes the key.
type pair struct{ key, value []byte }

// read passes the value of key to use, if there is one.
func read(txn *badger.Txn, key []byte, use func(value []byte) error) error {
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return useValue(item, use)
}

// useValue catches the value that Badger hands over empty, with no error, when its log is damaged.
func useValue(item *badger.Item, use func(value []byte) error) error {
	return item.Value(func(value []byte) error {
		if len(value) == 0 && item.ValueSize() > 0 {
			return fmt.Errorf("%w: a value cannot be read", ErrDamaged)
		}
		return use(value)
	})
}

// get returns nil if there is no such key.
func (d *disk) get(key []byte) (value []byte, err error) {
	txn := d.db.NewTransaction(false)
	defer txn.Discard()
	err = read(txn, key, func(found []byte) error {
		value = append([]byte{}, found...)
		return nil
	})
	return value, err
}

// errEnough ends a scan early.
var errEnough = errors.New("enough")

// scan visits the keys that have a prefix in order, from start on. What visit is given is good until it returns.
func (d *disk) scan(prefix, start []byte, visit func(key, value []byte) error) error {
	err := d.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer it.Close()
		for it.Seek(start); it.Valid(); it.Next() {
			item := it.Item()
			if err := useValue(item, func(value []byte) error { return visit(item.Key(), value) }); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (d *disk) put(key, value []byte) error { return d.write([]pair{{key, value}}) }

// write returns once all pairs are durable. Each is written whole, but a crash can leave any of them out.
func (d *disk) write(pairs []pair) error {
	bytes := 0
	for _, p := range pairs {
		if len(p.value) > maxValue { // Badger's own error would show the value
			return fmt.Errorf("one key holds %s of state, and the limit is %s: shorten its window",
				humanize.IBytes(uint64(len(p.value))), humanize.IBytes(maxValue))
		}
		bytes += len(p.key) + len(p.value)
	}
	if err := checkSpace(d.dir, int64(bytes), d.freeSpace); err != nil {
		return err
	}
	d.writers.RLock()
	defer d.writers.RUnlock()
	batch := d.db.NewWriteBatch()
	defer batch.Cancel()
	batch.SetMaxPendingTxns(2)
	for _, p := range pairs {
		var err error
		if p.value == nil {
			err = batch.Delete(p.key)
		} else {
			err = batch.Set(p.key, p.value)
		}
		if err != nil {
			return err
		}
	}
	return batch.Flush()
}

// drop removes the keys that have a prefix.
func (d *disk) drop(prefix []byte) error {
	found := false
	err := d.scan(prefix, prefix, func(_, _ []byte) error {
		found = true
		return errEnough
	})
	if err == nil && !found {
		return nil
	}
	d.writers.Lock()
	defer d.writers.Unlock()
	return d.db.DropPrefix(prefix)
}

// collectGarbage rewrites a value log, if there is one that is mostly dead.
func (d *disk) collectGarbage() error {
	if err := checkSpace(d.dir, maxValue/4, d.freeSpace); err != nil {
		return nil //nolint:nilerr // rewriting takes space before it frees any, and the next write reports a full disk
	}
	d.writers.RLock()
	defer d.writers.RUnlock()
	if err := d.db.RunValueLogGC(0.5); !errors.Is(err, badger.ErrNoRewrite) && !errors.Is(err, badger.ErrRejected) {
		return err
	}
	return nil
}
