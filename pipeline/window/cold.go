package window

import (
	"hash/maphash"
	"slices"

	"rulecast/internal/bloom"
)

// A Disk holds the keys that are not in memory. Its methods pass a key's value to use, if they have one.
type Disk interface {
	// ExpectEvicted says that ReadEvicted is likely to be asked soon for a name whose key has this hash.
	ExpectEvicted(keyHash uint64)
	// ReadEvicted looks for the value that Evict gave out last.
	ReadEvicted(keyHash uint64, name []byte, use func(value []byte) error) error
	// ReadStored looks for a key that was loaded as not resident.
	ReadStored(name []byte, use func(value []byte) error) error
}

const minFilterKeys = 1 << 10

// coldKeys tells which keys Disk.ReadStored may find, so that a new key costs no read.
// It is a list of filters, each of which goes when all its keys have expired.
type coldKeys []*filter

type filter struct {
	bloom.Filter
	keys   int
	extent Extent
	opened int64 // the horizon when it was made
}

// coldSeed is not keySeed, so that a filter fills evenly even if its keys come segment by segment.
var coldSeed = maphash.MakeSeed()

func coldProbe(key []byte) (hash uint64, probe bloom.Probe) {
	hash = maphash.Bytes(coldSeed, key)
	probe.Set(hash)
	return hash, probe
}

func (c coldKeys) mayHold(key []byte) bool {
	hash, probe := coldProbe(key)
	return slices.ContainsFunc(c, func(f *filter) bool { return f.Block(hash).MayHold(&probe) })
}

func (c coldKeys) size() (bytes int64) {
	for _, f := range c {
		bytes += f.Size()
	}
	return bytes
}

// addCold notes that a key is on disk only.
func (s *Shard) addCold(sr *series, key []byte, e Extent) {
	f := s.openFilter(sr)
	if hash, probe := coldProbe(key); !f.Block(hash).MayHold(&probe) {
		f.Block(hash).Add(&probe)
		f.keys++
	}
	f.extent = f.extent.join(e)
}

// openFilter starts a new filter when the last is full, or so old that it should get to expire.
func (s *Shard) openFilter(sr *series) *filter {
	horizon, keys := sr.horizon(s.clock.Now), minFilterKeys
	if len(sr.cold) > 0 {
		last := sr.cold[len(sr.cold)-1]
		switch {
		case last.keys >= last.Room():
			keys += 4 * last.keys
		case max(horizon-last.opened, last.opened-horizon) > sr.Keep:
			keys += last.keys + last.keys/4
		default:
			return last
		}
	}
	f := &filter{Filter: bloom.New(keys), extent: Extent{Newest: never}, opened: horizon}
	sr.cold = append(sr.cold, f)
	s.usage.Bytes += f.Size()
	return f
}

func (s *Shard) forgetCold(sr *series) {
	s.usage.Bytes -= sr.cold.size()
	sr.cold = slices.DeleteFunc(sr.cold, func(f *filter) bool {
		return f.extent.Stamp <= s.tick && sr.outlived(f.extent, s.clock.Now)
	})
	s.usage.Bytes += sr.cold.size()
}

// fetch brings a key back into memory, if it is on disk.
func (s *Shard) fetch(sr *series, k *located, key []byte) (found bool, err error) {
	defer s.shrinkScratch()
	s.name, s.loaded.entries = appendName(s.name[:0], sr.id, key), s.loaded.entries[:0]
	if sr.evicted {
		err = s.disk.ReadEvicted(k.hash, s.name, s.decodeValue)
	}
	if err == nil && len(s.loaded.entries) == 0 && len(sr.cold) > 0 && sr.cold.mayHold(key) {
		err = s.disk.ReadStored(s.name, s.decodeValue)
	}
	if found = err == nil && len(s.loaded.entries) > 0; found {
		s.install(sr, k, key)
	}
	return found, err
}

// shrinkScratch lets go of the buffers that a very large key was read into.
func (s *Shard) shrinkScratch() {
	if s.loaded.size() > maxSegment {
		s.loaded.run = newRun(0)
	}
}
