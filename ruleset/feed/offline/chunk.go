package offline

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"rulecast/ruleset"
)

// A chunk is one gob stream of blocks of edits. Small blocks keep the encoder from making garbage.
const (
	chunkSize = 512 << 10
	blockSize = 16 << 10
	// chunkWeight is what a chunk costs to read, in edits.
	chunkWeight = 50
)

// A chunkWriter stores edits in as many chunks as they take.
type chunkWriter struct {
	store  Store
	next   int64 // the number of the open chunk
	weight int

	block   []edit
	size    int // of block
	chunk   bytes.Buffer
	encoder *gob.Encoder // nil while chunk is empty
}

func (w *chunkWriter) add(e edit) error {
	w.block, w.weight = append(w.block, e), w.weight+1
	if w.size += e.size(); w.size < blockSize {
		return nil
	}
	if err := w.endBlock(); err != nil || w.chunk.Len() < chunkSize {
		return err
	}
	return w.endChunk()
}

func (w *chunkWriter) endBlock() error {
	if len(w.block) == 0 {
		return nil
	}
	if w.encoder == nil {
		w.encoder = gob.NewEncoder(&w.chunk)
	}
	err := w.encoder.Encode(w.block)
	w.block, w.size = w.block[:0], 0
	return err
}

// endChunk stores all that has been added.
func (w *chunkWriter) endChunk() error {
	if err := w.endBlock(); err != nil || w.encoder == nil {
		return err
	}
	err := w.store.Put(chunkKey(w.next), w.chunk.Bytes())
	w.chunk.Reset()
	w.encoder, w.next, w.weight = nil, w.next+1, w.weight+chunkWeight
	return err
}

func (c *Copy) applyChunk(data []byte, builder *ruleset.Builder) error {
	chunk := bytes.NewReader(data)
	for decoder := gob.NewDecoder(chunk); ; {
		var block []edit
		if err := decoder.Decode(&block); err != nil {
			return err
		}
		for _, e := range block {
			if err := e.apply(c.empty, builder); err != nil {
				return fmt.Errorf("%s: %w", e.Name, err)
			}
		}
		if chunk.Len() == 0 {
			return nil
		}
	}
}
