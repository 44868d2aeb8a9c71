package zarr

import "encoding/json"

const metadataFile = "zarr.json"

// metadata is the content of an array's zarr.json.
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

// extension is how Zarr names a grid, an encoding of keys or a codec.
type extension struct {
	Name     string    `json:"name"`
	Settings *settings `json:"configuration,omitempty"`
}

// settings has the fields of all the extensions that this package uses.
type settings struct {
	ChunkShape    []int       `json:"chunk_shape,omitempty"`
	Separator     string      `json:"separator,omitempty"`
	Endian        string      `json:"endian,omitempty"`
	Codecs        []extension `json:"codecs,omitempty"`
	IndexCodecs   []extension `json:"index_codecs,omitempty"`
	IndexLocation string      `json:"index_location,omitempty"`
}

// rows returns the number of rows in the extension's chunk shape, or 0 if it has none.
func (e extension) rows() int {
	if e.Settings == nil || len(e.Settings.ChunkShape) == 0 {
		return 0
	}
	return e.Settings.ChunkShape[0]
}

// metadata describes an array of so many rows, without the names of its axes and its attributes.
func (t *tiling) metadata(rows int) metadata {
	uncompressed := extension{Name: "bytes", Settings: &settings{Endian: "little"}}
	sharding := extension{
		Name: "sharding_indexed",
		Settings: &settings{
			ChunkShape:    t.shapeOf(t.chunkRows),
			Codecs:        []extension{uncompressed},
			IndexCodecs:   []extension{uncompressed, {Name: "crc32c"}},
			IndexLocation: "end",
		},
	}
	return metadata{
		Format:   3,
		Node:     "array",
		Shape:    t.shapeOf(rows),
		DataType: "float32",
		Grid:     extension{Name: "regular", Settings: &settings{ChunkShape: t.shapeOf(t.shardRows)}},
		Keys:     extension{Name: "default", Settings: &settings{Separator: "."}},
		Codecs:   []extension{sharding},
	}
}
