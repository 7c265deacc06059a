package event

// A wanted is a node in the tree of a Scanner's paths.
type wanted struct {
	name     string
	slots    []int // take the value itself
	inner    []int // take something inside it
	children map[string]*wanted
	// The children again, by a hash that costs far less than the map's. A child that shares its
	// bucket is found through the map, and a name whose bucket is empty is not looked up at all.
	buckets *[256]*wanted
}

// crowded marks a bucket with more than one child.
var crowded = &wanted{}

func (w *wanted) add(field Field) {
	for _, name := range field.Path {
		w.inner = append(w.inner, field.Slot)
		w = w.ensure(name)
	}
	w.slots = append(w.slots, field.Slot)
}

func (w *wanted) ensure(name string) *wanted {
	if child := w.children[name]; child != nil {
		return child
	}
	if w.children == nil {
		w.children, w.buckets = map[string]*wanted{}, new([256]*wanted)
	}
	child := &wanted{name: name}
	w.children[name] = child
	if bucket := &w.buckets[bucketOf(name)]; *bucket == nil {
		*bucket = child
	} else {
		*bucket = crowded
	}
	return child
}

func (w *wanted) put(v Value, row []Value) {
	for _, slot := range w.slots {
		row[slot] = v
	}
}

// forget clears what an earlier member of the same name may have put into row.
func (w *wanted) forget(row []Value) {
	for _, slot := range w.inner {
		row[slot] = Value{}
	}
}

// find returns the child of that name, or nil.
func (w *wanted) find(name string) *wanted {
	switch child := w.buckets[bucketOf(name)]; {
	case child == crowded:
		return w.children[name]
	case child != nil && child.name == name:
		return child
	default:
		return nil
	}
}

func bucketOf(name string) uint8 {
	if name == "" {
		return 0
	}
	return uint8(len(name))*37 + name[0]*11 + name[len(name)-1]
}
