package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
)

// seconds returns how long a function takes.
func seconds(f func()) float64 {
	start := time.Now()
	f()
	return time.Since(start).Seconds()
}

// cost is what a command took.
type cost struct {
	seconds float64
	peakMiB float64
}

// measure runs a command, which must succeed.
func measure(d *Desk, args ...string) cost {
	d.Helper()
	start := time.Now()
	p := d.Run(args...)
	return cost{seconds: time.Since(start).Seconds(), peakMiB: p.PeakMiB()}
}

// These are the limits on peak memory. docs/performance.md has the measurements behind them.
const (
	// fitLimitMiB is for a fit of up to a few thousand atoms. Trypsin takes about 1,200 MiB.
	fitLimitMiB = 2048
	// growthLimit is for ten times the frames, or a thousand times the samples, as a multiple of the
	// smaller case in the same benchmark. Memory follows the batch, so the limit allows only for
	// chance: the peaks of like fits differ by up to a sixth. Holding all the frames or samples in
	// memory would double the peak, at least.
	growthLimit = 1.25
	// gridLimitMiB is for 10,000 stages, which take about 330 MiB since only 512 are under way at once.
	gridLimitMiB = 512
	// The paper's models are large whatever the protein: paper-residue takes over 4 GiB on the
	// example. On a receptor their decoders take gigabytes more.
	paperExampleLimitMiB  = 6 * 1024
	paperReceptorLimitMiB = 12 * 1024
)

// checkMemory fails the benchmark if a peak is over its limit.
func checkMemory(t testing.TB, what string, peakMiB, limitMiB float64) {
	t.Helper()
	if peakMiB > limitMiB {
		t.Errorf("%s took %.0f MiB, and its limit is %.0f MiB", what, peakMiB, limitMiB)
	}
}

// reportMemory is checkMemory that also puts both figures among the benchmark's results.
func reportMemory(b *testing.B, peakMiB, limitMiB float64) {
	b.Helper()
	b.ReportMetric(peakMiB, "peak-MiB")
	b.ReportMetric(limitMiB, "limit-MiB")
	checkMemory(b, b.Name(), peakMiB, limitMiB)
}

// printRow prints a row of a table in Markdown.
func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }
