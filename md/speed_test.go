package md

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// longXTC writes two frames of a solvated protein over and over, until they fill so many bytes.
func longXTC(t testing.TB, bytes int) string {
	data := Read(t, Shared(t, "formats/adk_oplsaa_first2.xtc"))
	path := filepath.Join(t.TempDir(), "long.xtc")
	file := Must(os.Create(path))(t)
	out := bufio.NewWriter(file)
	for range max(1, bytes/len(data)) {
		Must(out.Write(data))(t)
		nudgePrecision(data)
	}
	OK(t, out.Flush())
	OK(t, file.Close())
	return path
}

// nudgePrecision changes the last bits of the precision in each frame of an XTC file. That scales
// the coordinates a little, so that copies of the file repeat no frame.
func nudgePrecision(data []byte) {
	const precisionOffset, lengthOffset, headerBytes = 56, 88, 92 // in a frame
	for len(data) > 0 {
		precision := binary.BigEndian.Uint32(data[precisionOffset:])
		binary.BigEndian.PutUint32(data[precisionOffset:], precision+4)
		length := binary.BigEndian.Uint32(data[lengthOffset:])
		words := (length + 3) / 4
		data = data[headerBytes+4*words:]
	}
}

func secondsToRead(t testing.TB, path string, cores int) float64 {
	coresBefore := runtime.GOMAXPROCS(cores)
	defer runtime.GOMAXPROCS(coresBefore)
	start := time.Now()
	r := Must(Open(path))(t)
	defer r.Close()
	var f Frame
	for {
		err := r.Next(&f)
		if errors.Is(err, io.EOF) {
			return time.Since(start).Seconds()
		}
		OK(t, err)
	}
}

func secondsForMDTraj(t testing.TB, path string) float64 {
	const script = `import sys, time, mdtraj
file = mdtraj.open(sys.argv[1])
start = time.time()
while len(file.read(10)[0]):
    pass
print(time.time() - start)`
	output := string(Python(t, "-c", script, path))
	return Must(strconv.ParseFloat(strings.TrimSpace(output), 64))(t)
}

// BenchmarkXTC reads a solvated protein on one core and on all, beside MDTraj.
func BenchmarkXTC(b *testing.B) {
	path := longXTC(b, 200<<20)
	cores := runtime.NumCPU()
	for b.Loop() {
		theirs := secondsForMDTraj(b, path)
		onOne := secondsToRead(b, path, 1)
		onAll := secondsToRead(b, path, cores)
		fmt.Printf("one core %.2f s, %d cores %.2f s, MDTraj %.2f s\n", onOne, cores, onAll, theirs)
	}
}

// BenchmarkPrepare prepares 2 GB of a solvated protein that the cell cuts.
func BenchmarkPrepare(b *testing.B) {
	trajectory := longXTC(b, 2e9)
	topology := Shared(b, "formats/adk_oplsaa.gro.gz")
	for b.Loop() {
		dataset := datasetOf(b, topology, trajectory)
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(dataset.Frames.Len()), "frames")
		b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB")
	}
}
