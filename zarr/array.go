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
	"slices"
	"sync"
)

// Array is an open array. It holds no file open and is safe for concurrent use.
type Array struct {
	layout
	rows       int
	attributes json.RawMessage
	indexes    sync.Map // shard number to its checked index
}

// Open opens an array laid out as a Writer does it, with chunks and shards of any number of rows.
func Open(dir string) (*Array, error) {
	text, err := os.ReadFile(filepath.Join(dir, metadataFile))
	if err != nil {
		return nil, err
	}
	var meta metadata
	if err := json.Unmarshal(text, &meta); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	a := &Array{layout: layout{dir: dir}, attributes: meta.Attributes}
	if len(meta.Shape) > 0 && len(meta.Codecs) > 0 {
		a.rows, a.rowShape = meta.Shape[0], meta.Shape[1:]
		a.shardRows, a.chunkRows = firstExtent(meta.Grid), firstExtent(meta.Codecs[0])
	}
	meta.Attributes, meta.Dimensions = nil, nil
	if a.chunkRows < 1 || a.shardRows < a.chunkRows || !reflect.DeepEqual(meta, a.metadata(a.rows)) {
		return nil, fmt.Errorf("%s: not an uncompressed float32 Zarr v3 array, sharded along its first axis", dir)
	}
	return a, nil
}

func firstExtent(e extension) int {
	if e.Settings == nil || len(e.Settings.ChunkShape) == 0 {
		return 0
	}
	return e.Settings.ChunkShape[0]
}

// Len returns the number of rows.
func (a *Array) Len() int { return a.rows }

// Attributes decodes the array's attributes into v.
func (a *Array) Attributes(v any) error { return json.Unmarshal(a.attributes, v) }

// Read copies one row into dst, which must have its size.
func (a *Array) Read(row int, dst []float32) error {
	if row < 0 || row >= a.rows || len(dst) != a.RowSize() {
		return fmt.Errorf("%s: no row %d of %d values in %d rows of %d", a.dir, row, len(dst), a.rows, a.RowSize())
	}
	file, err := os.Open(a.shardPath(row / a.shardRows))
	if err != nil {
		return err
	}
	defer file.Close()
	index, err := a.index(row/a.shardRows, file)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	start := binary.LittleEndian.Uint64(index[row%a.shardRows/a.chunkRows*indexEntryBytes:])
	if start == absent {
		clear(dst)
		return nil
	}
	raw := bytesOf(dst)
	if _, err := file.ReadAt(raw, int64(start)+int64(row%a.chunkRows*len(raw))); err != nil {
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

func (a *Array) index(shard int, file *os.File) ([]byte, error) {
	if known, ok := a.indexes.Load(shard); ok {
		return known.([]byte), nil
	}
	size := a.shardRows / a.chunkRows * indexEntryBytes
	tail := make([]byte, size+crc32.Size)
	if _, err := file.Seek(-int64(len(tail)), io.SeekEnd); err != nil {
		return nil, fmt.Errorf("the shard is cut short: %w", err)
	}
	if _, err := io.ReadFull(file, tail); err != nil {
		return nil, err
	}
	index := slices.Clip(tail[:size])
	if crc32.Checksum(index, castagnoli) != binary.LittleEndian.Uint32(tail[size:]) {
		return nil, fmt.Errorf("the index of shard %d is damaged", shard)
	}
	a.indexes.Store(shard, index)
	return index, nil
}
