package txn

import (
	"bytes"
	"io"
	"sync"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A compressor fails only if its options are wrong, or what it writes to fails. Here neither can happen.
type compressor interface {
	io.WriteCloser
	Reset(to io.Writer)
}

var compressors = map[sarama.CompressionCodec]*sync.Pool{
	sarama.CompressionGZIP: {New: func() any { return gzip.NewWriter(nil) }},
	sarama.CompressionLZ4: {New: func() any {
		w := lz4.NewWriter(nil)
		_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // a batch has its own checksum
		return w
	}},
	sarama.CompressionZSTD: {New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(batchBytes))
		return w
	}},
}

// appendCompressed appends a batch's records in the framing that Kafka expects of the codec.
func appendCompressed(dst []byte, codec sarama.CompressionCodec, records []byte) []byte {
	switch codec {
	case sarama.CompressionNone:
		return append(dst, records...)
	case sarama.CompressionSnappy:
		return append(dst, xerial.Encode(dst[len(dst):], records)...)
	}
	w, out := compressors[codec].Get().(compressor), bytes.NewBuffer(dst)
	defer compressors[codec].Put(w)
	w.Reset(out)
	_, _ = w.Write(records)
	_ = w.Close()
	return out.Bytes()
}
