package zarr

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
)

// Axis is one dimension of a row.
type Axis struct {
	Name string
	Size int
}

// Writer appends rows to a new array. It holds one chunk in memory.
type Writer struct {
	tiling
	axisNames []string
	rows      int
	chunk     []byte   // the rows that are not yet written
	shard     *os.File // nil between shards
	index     []byte   // of the open shard
}

// Create starts an array in dir whose first axis has the given name.
func Create(dir, first string, axes ...Axis) (*Writer, error) {
	w := &Writer{tiling: tiling{dir: dir}, axisNames: []string{first}}
	for _, axis := range axes {
		if axis.Size < 1 {
			return nil, fmt.Errorf("%s: axis %s is empty", dir, axis.Name)
		}
		w.rowShape = append(w.rowShape, axis.Size)
		w.axisNames = append(w.axisNames, axis.Name)
	}
	w.chunkRows = max(1, chunkBytes/(valueBytes*w.RowSize()))
	w.shardRows = w.chunkRows * chunksPerShard
	return w, os.MkdirAll(dir, 0o777)
}

// Len returns the number of rows so far.
func (w *Writer) Len() int { return w.rows }

// Append adds any whole number of rows.
func (w *Writer) Append(values []float32) error {
	size := w.RowSize()
	if len(values)%size != 0 {
		return fmt.Errorf("%s: %d values are not whole rows of %d", w.dir, len(values), size)
	}
	for row := range slices.Chunk(values, size) {
		if err := w.appendRow(row); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) appendRow(row []float32) error {
	w.chunk = append(w.chunk, bytesOf(row)...)
	w.rows++
	if w.rows%w.chunkRows == 0 {
		if err := w.writeChunk(); err != nil {
			return err
		}
	}
	if w.rows%w.shardRows == 0 {
		return w.endShard()
	}
	return nil
}

// writeChunk adds the rows in memory to their shard. The last chunk is filled up with zeros.
func (w *Writer) writeChunk() error {
	if w.shard == nil {
		lastRow := w.rows - 1
		shard, err := os.Create(w.shardPath(lastRow / w.shardRows))
		if err != nil {
			return err
		}
		w.shard = shard
	}
	size := w.chunkRows * w.RowSize() * valueBytes
	chunksBefore := len(w.index) / indexEntryBytes
	w.addToIndex(uint64(chunksBefore*size), uint64(size))

	w.chunk = append(w.chunk, make([]byte, size-len(w.chunk))...)
	_, err := w.shard.Write(w.chunk)
	w.chunk = w.chunk[:0]
	return err
}

func (w *Writer) addToIndex(offset, length uint64) {
	w.index = binary.LittleEndian.AppendUint64(w.index, offset)
	w.index = binary.LittleEndian.AppendUint64(w.index, length)
}

// endShard writes the open shard's index, and closes it.
func (w *Writer) endShard() error {
	for len(w.index) < chunksPerShard*indexEntryBytes {
		w.addToIndex(absent, absent)
	}
	checksum := crc32.Checksum(w.index, castagnoli)
	tail := binary.LittleEndian.AppendUint32(w.index, checksum)
	w.index = w.index[:0]
	if _, err := w.shard.Write(tail); err != nil {
		return errors.Join(err, w.Close())
	}
	return w.Close()
}

// Finish writes what is left, and then the metadata with the given attributes. Until then the array
// cannot be opened.
func (w *Writer) Finish(attributes any) error {
	if len(w.chunk) > 0 {
		if err := w.writeChunk(); err != nil {
			return err
		}
	}
	if w.shard != nil {
		if err := w.endShard(); err != nil {
			return err
		}
	}
	return w.writeMetadata(attributes)
}

func (w *Writer) writeMetadata(attributes any) error {
	encoded, err := json.Marshal(attributes)
	if err != nil {
		return err
	}
	meta := w.metadata(w.rows)
	meta.Dimensions = w.axisNames
	meta.Attributes = encoded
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
