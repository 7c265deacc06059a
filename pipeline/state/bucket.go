package state

// A Bucket is a small key-value store of its own within a state directory. Each write is atomic and durable.
type Bucket struct {
	disk   *disk
	prefix string
}

// Bucket returns the bucket of a name. The store must have a directory.
func (s *Store) Bucket(name string) *Bucket {
	return &Bucket{disk: s.disk, prefix: string(bucketPrefix) + name + "\x00"}
}

// Get returns nil if there is no such key.
func (b *Bucket) Get(key string) ([]byte, error) { return b.disk.get([]byte(b.prefix + key)) }

// Put sets the value of a key.
func (b *Bucket) Put(key string, value []byte) error {
	return b.disk.put([]byte(b.prefix+key), append([]byte{}, value...))
}

// Delete removes a key, if it is there.
func (b *Bucket) Delete(key string) error { return b.disk.put([]byte(b.prefix+key), nil) }

// Each visits in order the keys that have a prefix. A value is good until visit returns.
func (b *Bucket) Each(prefix string, visit func(key string, value []byte) error) error {
	start := []byte(b.prefix + prefix)
	return b.disk.scan(start, start, func(key, value []byte) error { return visit(string(key[len(b.prefix):]), value) })
}
