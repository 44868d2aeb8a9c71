package zarr

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

// Axis is one dimension of a row.
type Axis struct {
	Name string
	Size int
}

// Writer appends rows to a new array. It holds one chunk in memory.
type Writer struct {
	layout
	names []string
	rows  int
	chunk []byte
	index []byte
	shard *os.File
}

// Create starts an array in dir whose first axis has the given name.
func Create(dir, first string, axes ...Axis) (*Writer, error) {
	w := &Writer{layout: layout{dir: dir}, names: []string{first}}
	for _, axis := range axes {
		if axis.Size < 1 {
			return nil, fmt.Errorf("%s: axis %s is empty", dir, axis.Name)
		}
		w.rowShape, w.names = append(w.rowShape, axis.Size), append(w.names, axis.Name)
	}
	w.chunkRows = max(1, chunkBytes/(valueBytes*w.RowSize()))
	w.shardRows = w.chunkRows * chunksPerShard
	return w, os.MkdirAll(dir, 0o777)
}

// Len returns the number of rows so far.
func (w *Writer) Len() int { return w.rows }

// Append adds any whole number of rows.
func (w *Writer) Append(values []float32) (err error) {
	size := w.RowSize()
	if len(values)%size != 0 {
		return fmt.Errorf("%s: %d values are not whole rows of %d", w.dir, len(values), size)
	}
	for ; len(values) > 0 && err == nil; values = values[size:] {
		w.chunk = append(w.chunk, bytesOf(values[:size])...)
		w.rows++
		if w.rows%w.chunkRows == 0 {
			err = w.flushChunk()
		}
		if w.rows%w.shardRows == 0 && err == nil {
			err = w.flushShard()
		}
	}
	return err
}

func (w *Writer) flushChunk() (err error) {
	if w.shard == nil {
		if w.shard, err = os.Create(w.shardPath((w.rows - 1) / w.shardRows)); err != nil {
			return err
		}
	}
	size := w.chunkRows * w.RowSize() * valueBytes
	w.index = binary.LittleEndian.AppendUint64(w.index, uint64(len(w.index)/indexEntryBytes*size))
	w.index = binary.LittleEndian.AppendUint64(w.index, uint64(size))
	_, err = w.shard.Write(append(w.chunk, make([]byte, size-len(w.chunk))...))
	w.chunk = w.chunk[:0]
	return err
}

func (w *Writer) flushShard() error {
	for len(w.index) < chunksPerShard*indexEntryBytes {
		w.index = binary.LittleEndian.AppendUint64(w.index, absent)
	}
	_, err := w.shard.Write(binary.LittleEndian.AppendUint32(w.index, crc32.Checksum(w.index, castagnoli)))
	w.index = w.index[:0]
	return errors.Join(err, w.Close())
}

// Finish writes what is left, then the metadata with the given attributes. Until then the array cannot be opened.
func (w *Writer) Finish(attributes any) (err error) {
	if len(w.chunk) > 0 {
		err = w.flushChunk()
	}
	if w.shard != nil && err == nil {
		err = w.flushShard()
	}
	if err != nil {
		return err
	}
	meta := w.metadata(w.rows)
	meta.Dimensions = w.names
	if meta.Attributes, err = json.Marshal(attributes); err != nil {
		return err
	}
	text, err := json.MarshalIndent(meta, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.dir, metadataFile), text, 0o666)
}

// Close releases the open shard, if there is one. It does not finish the array.
func (w *Writer) Close() error {
	shard := w.shard
	if shard == nil {
		return nil
	}
	w.shard = nil
	return shard.Close()
}
