package zarr

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// sizes are those of a test's array. Small chunks let a few hundred rows fill several shards.
type sizes struct{ rows, atoms, chunkRows int }

// writeCounting writes an array of the numbers 0, 1, 2, … and returns them.
func writeCounting(t rapid.TB, dir string, s sizes) []float32 {
	w := Must(Create(dir, "frame", Axis{"atom", s.atoms}, Axis{"xyz", 3}))(t)
	w.chunkRows = s.chunkRows
	w.shardRows = s.chunkRows * chunksPerShard
	values := make([]float32, s.rows*s.atoms*3)
	for i := range values {
		values[i] = float32(i)
	}
	OK(t, w.Append(values))
	OK(t, w.Finish(map[string]int{"rows": s.rows}))
	return values
}

func TestRowsComeBackAsWritten(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		dir := Must(os.MkdirTemp(root, ""))(t)
		s := sizes{
			rows:      rapid.IntRange(1, 800).Draw(t, "rows"),
			atoms:     rapid.IntRange(1, 3).Draw(t, "atoms"),
			chunkRows: rapid.IntRange(1, 3).Draw(t, "chunk"),
		}
		values := writeCounting(t, dir, s)
		array := Must(Open(dir))(t)
		Equal(t, "length", array.Len(), s.rows)

		size := 3 * s.atoms
		anyRow := rapid.IntRange(0, s.rows-1).Draw(t, "row")
		for _, row := range []int{anyRow, s.rows - 1} {
			got := Must(array.Gather([]int{row}))(t)
			Equal(t, "row", got, values[row*size:][:size])
		}
		Refused(t, array.Read(s.rows, make([]float32, size)), "no row")
	})
}

func TestDamageIsRefused(t *testing.T) {
	dir := t.TempDir()
	writeCounting(t, dir, sizes{rows: 10, atoms: 2, chunkRows: 3})
	shard := Read(t, dir, "c.0.0.0")
	Write(t, dir, "c.0.0.0", shard[:len(shard)-1])
	array := Must(Open(dir))(t)
	_, err := array.Gather([]int{0})
	Refused(t, err, "c.0.0.0", "damaged")

	meta := string(Read(t, dir, metadataFile))
	Write(t, dir, metadataFile, strings.ReplaceAll(meta, "little", "big"))
	_, err = Open(dir)
	Refused(t, err, "not an uncompressed float32")
}

func TestInteropPythonReadsSeveralShards(t *testing.T) {
	const script = `import sys, numpy, zarr
a = zarr.open(sys.argv[1], mode="r")
print(a.shape, a.shards, a.attrs["rows"], (a[:].ravel() == numpy.arange(a.size)).all())`
	dir := filepath.Join(t.TempDir(), "a.zarr")
	writeCounting(t, dir, sizes{rows: 601, atoms: 2, chunkRows: 2})
	got := Python(t, "-c", script, dir)
	Equal(t, "summary", string(got), "(601, 2, 3) (256, 2, 3) 601 True\n")
}
