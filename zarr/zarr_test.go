package zarr

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// counting writes 0, 1, 2, … with chunks so small that a few hundred rows fill several shards.
func counting(t rapid.TB, dir string, rows, width, chunkRows int) []float32 {
	w := Must(Create(dir, "frame", Axis{"atom", width}, Axis{"xyz", 3}))(t)
	w.chunkRows, w.shardRows = chunkRows, chunkRows*chunksPerShard
	values := make([]float32, rows*width*3)
	for i := range values {
		values[i] = float32(i)
	}
	OK(t, w.Append(values))
	OK(t, w.Finish(map[string]int{"rows": rows}))
	return values
}

func TestRowsComeBackAsWritten(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		dir, rows, width := Must(os.MkdirTemp(root, ""))(t), rapid.IntRange(1, 800).Draw(t, "rows"), rapid.IntRange(1, 3).Draw(t, "width")
		want := counting(t, dir, rows, width, rapid.IntRange(1, 3).Draw(t, "chunk"))
		a, row := Must(Open(dir))(t), rapid.IntRange(0, rows-1).Draw(t, "row")
		Equal(t, "length", a.Len(), rows)
		Equal(t, "row", Must(a.Gather([]int{row}))(t), want[row*width*3:][:width*3])
		Equal(t, "last row", Must(a.Gather([]int{rows - 1}))(t), want[len(want)-width*3:])
		Refused(t, a.Read(rows, make([]float32, width*3)), "no row")
	})
}

func TestDamageIsRefused(t *testing.T) {
	dir := t.TempDir()
	counting(t, dir, 10, 2, 3)
	shard := Read(t, dir, "c.0.0.0")
	Write(t, dir, "c.0.0.0", shard[:len(shard)-1])
	_, err := Must(Open(dir))(t).Gather([]int{0})
	Refused(t, err, "c.0.0.0", "damaged")

	Write(t, dir, metadataFile, strings.ReplaceAll(string(Read(t, dir, metadataFile)), "little", "big"))
	_, err = Open(dir)
	Refused(t, err, "not an uncompressed float32")
}

func TestInteropPythonReadsSeveralShards(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a.zarr")
	counting(t, dir, 601, 2, 2)
	got := Python(t, "-c", `import sys, numpy, zarr
a = zarr.open(sys.argv[1], mode="r")
print(a.shape, a.shards, a.attrs["rows"], (a[:].ravel() == numpy.arange(a.size)).all())`, dir)
	Equal(t, "summary", string(got), "(601, 2, 3) (256, 2, 3) 601 True\n")
}
