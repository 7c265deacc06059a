package state

// A Bucket is a small key-value store of its own within a state directory. Each write is atomic and durable.
type Bucket struct {
	store  *Store
	prefix string
}

// Bucket returns the bucket of a name.
func (s *Store) Bucket(name string) *Bucket {
	return &Bucket{store: s, prefix: string(bucketPrefix) + name + "\x00"}
}

// Get returns nil if there is no such key.
func (b *Bucket) Get(key string) ([]byte, error) {
	d := b.store.disk.Load()
	if d == nil {
		return nil, nil
	}
	return d.get([]byte(b.prefix + key))
}

// Put sets the value of a key.
func (b *Bucket) Put(key string, value []byte) error {
	return b.write(key, append([]byte{}, value...))
}

// Delete removes a key, if it is there.
func (b *Bucket) Delete(key string) error { return b.write(key, nil) }

func (b *Bucket) write(key string, value []byte) error {
	d, err := b.store.needDisk()
	if err != nil {
		return err
	}
	return d.write([]pair{{[]byte(b.prefix + key), value}})
}

// Each visits in order the keys that have a prefix. A value is good until visit returns.
func (b *Bucket) Each(prefix string, visit func(key string, value []byte) error) error {
	d := b.store.disk.Load()
	if d == nil {
		return nil
	}
	start := []byte(b.prefix + prefix)
	return d.scan(start, start, func(key, value []byte) error { return visit(string(key[len(b.prefix):]), value) })
}
