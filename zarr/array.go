package zarr

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"sync"
)

// Array is an open array. It holds no file open and is safe for concurrent use.
type Array struct {
	tiling
	rows       int
	attributes json.RawMessage
	indexes    sync.Map // from a shard's number to its checked index
}

// Open opens an array laid out as a Writer does it, with chunks and shards of any number of rows.
func Open(dir string) (*Array, error) {
	text, err := os.ReadFile(filepath.Join(dir, metadataFile))
	if err != nil {
		return nil, err
	}
	var stored metadata
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	a := &Array{tiling: tiling{dir: dir}, attributes: stored.Attributes}
	if len(stored.Shape) > 0 && len(stored.Codecs) > 0 {
		a.rows = stored.Shape[0]
		a.rowShape = stored.Shape[1:]
		a.shardRows = stored.Grid.rows()
		a.chunkRows = stored.Codecs[0].rows()
	}
	if !a.canRead(stored) {
		return nil, fmt.Errorf(
			"%s: not an uncompressed float32 Zarr v3 array, sharded along its first axis", dir)
	}
	return a, nil
}

// canRead reports whether stored metadata is what a Writer would write for the array's sizes.
func (a *Array) canRead(stored metadata) bool {
	if a.chunkRows < 1 || a.shardRows < a.chunkRows {
		return false
	}
	stored.Attributes = nil
	stored.Dimensions = nil
	return reflect.DeepEqual(stored, a.metadata(a.rows))
}

// Len returns the number of rows.
func (a *Array) Len() int { return a.rows }

// Attributes decodes the array's attributes into v.
func (a *Array) Attributes(v any) error { return json.Unmarshal(a.attributes, v) }

// Read copies one row into dst, which must have its size.
func (a *Array) Read(row int, dst []float32) error {
	exists := row >= 0 && row < a.rows
	if !exists || len(dst) != a.RowSize() {
		return fmt.Errorf("%s: no row %d of %d values in %d rows of %d",
			a.dir, row, len(dst), a.rows, a.RowSize())
	}
	shard := row / a.shardRows
	file, err := os.Open(a.shardPath(shard))
	if err != nil {
		return err
	}
	defer file.Close()
	index, err := a.index(shard, file)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	chunk := (row % a.shardRows) / a.chunkRows
	chunkOffset := binary.LittleEndian.Uint64(index[chunk*indexEntryBytes:])
	if chunkOffset == absent {
		clear(dst)
		return nil
	}
	raw := bytesOf(dst)
	offsetInChunk := (row % a.chunkRows) * len(raw)
	if _, err := file.ReadAt(raw, int64(chunkOffset)+int64(offsetInChunk)); err != nil {
		return fmt.Errorf("%s: row %d: %w", file.Name(), row, err)
	}
	return nil
}

// Gather returns the given rows, one after another.
func (a *Array) Gather(rows []int) ([]float32, error) {
	size := a.RowSize()
	out := make([]float32, len(rows)*size)
	for i, row := range rows {
		if err := a.Read(row, out[i*size:(i+1)*size]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// index returns the index at the end of a shard's file. It reads and checks it only once.
func (a *Array) index(shard int, file *os.File) ([]byte, error) {
	if known, ok := a.indexes.Load(shard); ok {
		return known.([]byte), nil
	}
	chunks := a.shardRows / a.chunkRows
	size := chunks * indexEntryBytes
	tail := make([]byte, size+crc32.Size)
	if _, err := file.Seek(-int64(len(tail)), io.SeekEnd); err != nil {
		return nil, fmt.Errorf("the shard is cut short: %w", err)
	}
	if _, err := io.ReadFull(file, tail); err != nil {
		return nil, err
	}
	index := tail[:size:size]
	checksum := binary.LittleEndian.Uint32(tail[size:])
	if crc32.Checksum(index, castagnoli) != checksum {
		return nil, fmt.Errorf("the index of shard %d is damaged", shard)
	}
	a.indexes.Store(shard, index)
	return index, nil
}
