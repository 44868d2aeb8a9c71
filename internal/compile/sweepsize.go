package compile

import (
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
)

const (
	// maxSweepBytes limits the values that a spec sets, counted once for each trial and stage that
	// has them.
	maxSweepBytes = 64 << 20
	// freeBytes of each trial and stage do not count, so that a sweep of ordinary values can have
	// all of plan.MaxTrials.
	freeBytes = 1 << 10
)

// checkSweepSize refuses a sweep that multiplies a long value, before its stages fill the memory.
func (b *builder) checkSweepSize() error {
	total := 0.0
	kept := factor{count: 1} // the trials that go on from the round before
	for i, written := range b.spec.Sweep {
		round := b.plan.Rounds[i]
		factors := append(factorsOf(b.plan, round), kept)
		total += roundBytes(b.plan, round, factors)
		if total > maxSweepBytes {
			return written.At.Errorf("written out for each trial and stage, the sweep's long values take "+
				"%.0f MiB, and the limit is %d MiB; put them in files, or split the sweep",
				total/(1<<20), maxSweepBytes>>20)
		}
		keptCount := min(float64(round.Keep), combinations(factors))
		kept = combined(keptCount, factors)
	}
	return nil
}

// factor is something that multiplies a round's trials, such as an axis or the seeds.
type factor struct {
	count  float64         // of its alternatives
	bytes  float64         // that one of them sets, on average
	labels map[string]bool // the templates that they set something of
}

func (f factor) touches(labels []string) bool {
	return slices.ContainsFunc(labels, func(label string) bool { return f.labels[label] })
}

func factorsOf(p *plan.Plan, round *plan.Round) []factor {
	factors := []factor{axisFactor(p, oneEach(round.Seeds))}
	for _, axis := range round.Axes {
		factors = append(factors, axisFactor(p, axis))
	}
	if round.Search != nil {
		var dimensions []factor
		for _, options := range round.Search.Patches {
			dimensions = append(dimensions, axisFactor(p, oneEach(options)))
		}
		factors = append(factors, combined(float64(round.Search.Trials), dimensions))
	}
	if round.Early != nil {
		looks := axisFactor(p, plan.Axis{round.Early.Patches})
		looks.count = 2 // Planning makes the first look and the last.
		looks.labels[round.Early.Label] = true
		factors = append(factors, looks)
	}
	return factors
}

// oneEach returns an axis on which each of some patches is an alternative by itself.
func oneEach(patches []int) plan.Axis { return slices.Collect(slices.Chunk(patches, 1)) }

func axisFactor(p *plan.Plan, axis plan.Axis) factor {
	f := factor{count: float64(max(1, len(axis))), labels: map[string]bool{}}
	for _, index := range slices.Concat(axis...) {
		patch := p.Patches[index]
		f.bytes += patchBytes(patch) / f.count
		for _, edit := range patch.Edits {
			f.labels[edit.Label] = true
		}
	}
	return f
}

func patchBytes(patch plan.Patch) float64 {
	value := plan.JSON(patch.Edits[0].Value)
	return float64(len(patch.Name) + len(value))
}

// combined returns a factor with so many alternatives, each of which has one of every part's.
func combined(count float64, parts []factor) factor {
	all := factor{count: count, bytes: totalBytes(parts), labels: map[string]bool{}}
	for _, part := range parts {
		maps.Copy(all.labels, part.labels)
	}
	return all
}

func combinations(factors []factor) float64 {
	count := 1.0
	for _, f := range factors {
		count *= f.count
	}
	return count
}

func totalBytes(factors []factor) float64 {
	total := 0.0
	for _, f := range factors {
		total += f.bytes
	}
	return total
}

// chargedBytes returns what counts towards the limit, if every combination of some factors holds
// their values and some more bytes.
func chargedBytes(factors []factor, more float64) float64 {
	each := totalBytes(factors) + more
	return combinations(factors) * max(0, each-freeBytes)
}

// roundBytes estimates a round's part of maxSweepBytes, without making its trials.
func roundBytes(p *plan.Plan, round *plan.Round, factors []factor) float64 {
	// Every trial is compared with the excluded values, which costs as much as holding one.
	longestExcluded := 0.0
	for _, exclusion := range round.Exclude {
		for _, index := range slices.Concat(exclusion...) {
			longestExcluded = max(longestExcluded, patchBytes(p.Patches[index]))
		}
	}
	total := chargedBytes(factors, longestExcluded)

	for _, label := range round.Labels {
		// Trials share a stage, unless they differ in something that it rests on.
		lineage := p.Lineage(label)
		var splitting []factor
		for _, f := range factors {
			if f.touches(lineage) {
				splitting = append(splitting, f)
			}
		}
		total += chargedBytes(splitting, givenBytes(p.Template(label)))
	}
	return total
}

// givenBytes returns the size of the values that the spec sets in a template for all trials.
func givenBytes(t *plan.Template) float64 {
	size := 0
	for _, name := range t.Given {
		size += len(plan.JSON(t.Values[name]))
	}
	return float64(size)
}
