package table

import "runtime"

// A layer is merged into the next unless that is both this many times its size and worth keeping apart.
// Sizes so grow geometrically: ten million rows have at most six layers, and the upper ones stay in cache.
const (
	layerRatio    = 16
	smallestLayer = 1 << 10
)

// A Builder collects the changes that make the next Map. Of two changes to a key the later counts.
// It holds a bounded amount of memory if there is a SpillDir, and may be dropped at any time.
type Builder struct {
	base    *Map
	changes writer
}

// Edit starts a Map that holds what m holds.
func (m *Map) Edit() *Builder { return &Builder{base: m, changes: writer{options: &m.options}} }

// Put sets the key to a copy of the value.
func (b *Builder) Put(key string, value []byte) {
	if value == nil {
		value = []byte{}
	}
	b.changes.add(key, value)
}

// Delete removes the key, if it is there.
func (b *Builder) Delete(key string) { b.changes.add(key, nil) }

// Build ends the Builder. It fails only if the spill directory cannot be written.
func (b *Builder) Build() (*Map, error) {
	if b.changes.count == 0 {
		return b.base, nil
	}
	top, err := b.changes.finish()
	if err != nil {
		return nil, err
	}
	next := &Map{options: b.base.options, layers: append(layers{top}, b.base.layers...), len: b.base.len}
	for r := range next.layers[:1].newest(&next.options) {
		if r.value != nil {
			next.len++
		}
		if _, had := b.base.Get(r.key); had {
			next.len--
		}
	}
	if next.layers, err = compact(next.layers, &next.options); err != nil {
		return nil, err
	}
	return next, nil
}

// compact merges the newest layers as far down as their size calls for.
func compact(ls layers, options *Options) (layers, error) {
	defer runtime.KeepAlive(ls)
	count, size := 1, ls[0].size()
	for count < len(ls) && ls[count].size() < max(size*layerRatio, smallestLayer) {
		size += ls[count].size()
		count++
	}
	if count == 1 {
		return ls, nil
	}
	below := ls[count:]
	merged := writer{options: options, buffer: make([]byte, 0, min(size, spillSize))}
	for r := range ls[:count].newest(options) {
		if r.value != nil || len(below) > 0 {
			merged.add(r.key, r.value)
		}
	}
	top, err := merged.finish()
	return append(layers{top}, below...), err
}
