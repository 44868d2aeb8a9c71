// Package zarr reads and writes float32 arrays in the sharded form of Zarr v3.
//
// An array is a list of rows, such as frames or latents, cut along its first axis only. Chunks are
// not compressed, so one row costs one read, and the operating system's page cache is the only
// cache needed.
package zarr

import (
	"hash/crc32"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A shard is one file: its chunks, then an index of them, and then the index's checksum.
const (
	valueBytes      = 4
	chunkBytes      = 256 << 10
	chunksPerShard  = 128
	indexEntryBytes = 16 // a chunk's offset and its length

	// absent is the offset and the length of a chunk that is not stored.
	absent uint64 = math.MaxUint64
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// tiling says how rows fall into chunks and shards.
type tiling struct {
	dir       string
	rowShape  []int
	chunkRows int
	shardRows int
}

// RowSize returns the number of values in a row.
func (t *tiling) RowSize() int {
	size := 1
	for _, n := range t.rowShape {
		size *= n
	}
	return size
}

// RowShape returns the array's shape without its first axis.
func (t *tiling) RowShape() []int { return slices.Clone(t.rowShape) }

// shapeOf returns the shape of so many rows.
func (t *tiling) shapeOf(rows int) []int { return append([]int{rows}, t.rowShape...) }

// shardPath names a shard by its position along every axis, which is 0 for all but the first.
func (t *tiling) shardPath(shard int) string {
	name := "c." + strconv.Itoa(shard) + strings.Repeat(".0", len(t.rowShape))
	return filepath.Join(t.dir, name)
}
