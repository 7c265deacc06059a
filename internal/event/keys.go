package event

// Keys is the memory for the keys of several values. The zero Keys is ready.
type Keys struct {
	keys []string
	text []byte
}

// Of returns the Key of each value, without allocation. The result is valid until the next call.
func (k *Keys) Of(values []Value) []string {
	k.keys, k.text = k.keys[:0], k.text[:0]
	for _, v := range values {
		start := len(k.text)
		k.text = v.AppendKey(k.text)
		k.keys = append(k.keys, alias(k.text[start:]))
	}
	return k.keys
}
