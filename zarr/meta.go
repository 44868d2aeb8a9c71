// Package zarr reads and writes float32 arrays in the sharded form of Zarr v3.
//
// An array is a list of rows, such as frames or latents, cut along its first axis only. Chunks are not
// compressed, so one row costs one read and the operating system's page cache is the only cache needed.
package zarr

import (
	"encoding/json"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	metadataFile    = "zarr.json"
	valueBytes      = 4
	chunkBytes      = 256 << 10
	chunksPerShard  = 128
	indexEntryBytes = 16
	absent          = ^uint64(0) // marks a chunk past the array's end in a shard's index
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type metadata struct {
	Format     int             `json:"zarr_format"`
	Node       string          `json:"node_type"`
	Shape      []int           `json:"shape"`
	DataType   string          `json:"data_type"`
	Grid       extension       `json:"chunk_grid"`
	Keys       extension       `json:"chunk_key_encoding"`
	Fill       float64         `json:"fill_value"`
	Codecs     []extension     `json:"codecs"`
	Dimensions []string        `json:"dimension_names,omitempty"`
	Attributes json.RawMessage `json:"attributes,omitempty"`
}

type extension struct {
	Name     string    `json:"name"`
	Settings *settings `json:"configuration,omitempty"`
}

type settings struct {
	ChunkShape    []int       `json:"chunk_shape,omitempty"`
	Separator     string      `json:"separator,omitempty"`
	Endian        string      `json:"endian,omitempty"`
	Codecs        []extension `json:"codecs,omitempty"`
	IndexCodecs   []extension `json:"index_codecs,omitempty"`
	IndexLocation string      `json:"index_location,omitempty"`
}

// layout says how rows fall into chunks and shards.
type layout struct {
	dir       string
	rowShape  []int
	chunkRows int
	shardRows int
}

// RowSize returns the number of values in a row.
func (l *layout) RowSize() int {
	size := 1
	for _, n := range l.rowShape {
		size *= n
	}
	return size
}

// RowShape returns the array's shape without its first axis.
func (l *layout) RowShape() []int { return slices.Clone(l.rowShape) }

func (l *layout) shardPath(shard int) string {
	name := "c." + strconv.Itoa(shard)
	for range l.rowShape {
		name += ".0"
	}
	return filepath.Join(l.dir, name)
}

func (l *layout) metadata(rows int) metadata {
	shape := func(rows int) []int { return append([]int{rows}, l.rowShape...) }
	raw := extension{"bytes", &settings{Endian: "little"}}
	return metadata{
		Format: 3, Node: "array", Shape: shape(rows), DataType: "float32",
		Grid: extension{"regular", &settings{ChunkShape: shape(l.shardRows)}},
		Keys: extension{"default", &settings{Separator: "."}},
		Codecs: []extension{{"sharding_indexed", &settings{
			ChunkShape:    shape(l.chunkRows),
			Codecs:        []extension{raw},
			IndexCodecs:   []extension{raw, {Name: "crc32c"}},
			IndexLocation: "end",
		}}},
	}
}
