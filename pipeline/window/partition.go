package window

import "encoding/binary"

// ShardOf returns the shard that counts key. It is the partition that Kafka's Java client picks for
// that key, so a topic keyed by a window's key needs no shuffle.
func ShardOf(key []byte, shards int) int {
	if shards == 1 {
		return 0
	}
	return int(murmur2(key) & 0x7fffffff % uint32(shards))
}

// murmur2 is written out because sarama offers it only behind an allocating partitioner.
func murmur2(data []byte) uint32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := binary.LittleEndian.Uint32(data) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(data) > 0 {
		for i, b := range data {
			h ^= uint32(b) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
