package txn

import "unsafe"

const slabBytes = 256 << 10

// slabs hand out memory that never moves, and hand it out again after a reset.
// A growing slice would leave several times its size behind as garbage.
type slabs[T any] struct {
	all  [][]T
	used int
	free []T // of the last slab in use
}

func (s *slabs[T]) take(n int) []T {
	if n > len(s.free) {
		length := slabBytes / int(unsafe.Sizeof(*new(T)))
		if n > length/4 {
			return make([]T, n)
		}
		if s.used == len(s.all) {
			s.all = append(s.all, make([]T, length))
		}
		s.free = s.all[s.used]
		s.used++
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

func (s *slabs[T]) reset() { s.used, s.free = 0, nil }
