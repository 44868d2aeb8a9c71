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

// repeated writes an XTC file over and over, until it fills so many bytes. Each copy gets a precision that differs
// in its last bits, which scales the coordinates a little, so that no two frames are the same.
func repeated(t testing.TB, path string, bytes int) string {
	const precisionAt, lengthAt, headerBytes = 56, 88, 92 // in a frame
	data := Read(t, path)
	long := filepath.Join(t.TempDir(), "long.xtc")
	file := Must(os.Create(long))(t)
	out := bufio.NewWriter(file)
	for range max(1, bytes/len(data)) {
		Must(out.Write(data))(t)
		for frame := data; len(frame) > 0; {
			binary.BigEndian.PutUint32(frame[precisionAt:], binary.BigEndian.Uint32(frame[precisionAt:])+4)
			frame = frame[headerBytes+padded(int64(binary.BigEndian.Uint32(frame[lengthAt:]))):]
		}
	}
	OK(t, errors.Join(out.Flush(), file.Close()))
	return long
}

// BenchmarkXTC reads a solvated protein on one core and on all, beside MDTraj.
func BenchmarkXTC(b *testing.B) {
	path := repeated(b, Shared(b, "formats/adk_oplsaa_first2.xtc"), 200<<20)
	read := func(cores int) float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		start, r := time.Now(), Must(Open(path))(b)
		defer r.Close()
		var f Frame
		var err error
		for err == nil {
			err = r.Next(&f)
		}
		Equal(b, "the end", errors.Is(err, io.EOF), true)
		return time.Since(start).Seconds()
	}
	const peer = "import sys, time, mdtraj\nf, start = mdtraj.open(sys.argv[1]), time.time()\nwhile len(f.read(10)[0]): pass\nprint(time.time() - start)"
	for b.Loop() {
		theirs := Must(strconv.ParseFloat(strings.TrimSpace(string(Python(b, "-c", peer, path))), 64))(b)
		fmt.Printf("one core %.2f s, %d cores %.2f s, MDTraj %.2f s\n", read(1), runtime.NumCPU(), read(runtime.NumCPU()), theirs)
	}
}

// BenchmarkPrepare prepares 2 GB of a solvated protein that the cell cuts.
func BenchmarkPrepare(b *testing.B) {
	run := repeated(b, Shared(b, "formats/adk_oplsaa_first2.xtc"), 2e9)
	for b.Loop() {
		d := Must(Prepare(b.Context(), Must(OpenSystem(Shared(b, "formats/adk_oplsaa.gro.gz")))(b), Scan{Runs: []string{run}}, b.TempDir(), func(int) {}))(b)
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(d.Frames.Len()), "frames")
		b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB")
	}
}
