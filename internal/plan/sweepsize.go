package plan

import "slices"

// MaxSweepText limits the bytes of the values that a spec sets, counted once for each trial and stage that has them.
// The first usualText bytes of each are free, so that ordinary values can have all of MaxTrials.
const (
	MaxSweepText = 64 << 20
	usualText    = 1 << 10
)

// factor is something that multiplies a round's trials, such as an axis or the seeds.
type factor struct {
	count  float64         // of its alternatives
	bytes  float64         // that one of them sets, on average
	labels map[string]bool // the steps that they set something of
}

// factorOf takes the patches of each alternative.
func (p *Plan) factorOf(alternatives [][]int) factor {
	f := factor{count: float64(max(1, len(alternatives))), labels: map[string]bool{}}
	for _, number := range slices.Concat(alternatives...) {
		patch := p.Patches[number]
		f.bytes += float64(len(patch.Name)+len(text(patch.Edits[0].Value))) / f.count
		for _, e := range patch.Edits {
			f.labels[e.Label] = true
		}
	}
	return f
}

// combined returns a factor with some number of alternatives, each of which has one alternative of every part.
func combined(count float64, parts []factor) factor {
	all := factor{count: count, labels: map[string]bool{}}
	for _, part := range parts {
		all.bytes += part.bytes
		for label := range part.labels {
			all.labels[label] = true
		}
	}
	return all
}

func product(factors []factor) float64 {
	count := 1.0
	for _, f := range factors {
		count *= f.count
	}
	return count
}

func (p *Plan) factors(r *Round) []factor {
	oneOf := func(patches []int) factor { return p.factorOf(slices.Collect(slices.Chunk(patches, 1))) }
	factors := []factor{oneOf(r.Seeds)}
	for _, axis := range r.Axes {
		factors = append(factors, p.factorOf(axis))
	}
	if r.Search != nil {
		var dimensions []factor
		for _, options := range r.Search.Patches {
			dimensions = append(dimensions, oneOf(options))
		}
		factors = append(factors, combined(float64(r.Search.Trials), dimensions))
	}
	if r.Early != nil {
		looks := p.factorOf([][]int{r.Early.Patches})
		looks.count = 2 // planning makes the first and the last
		looks.labels[r.Early.Label] = true
		factors = append(factors, looks)
	}
	return factors
}

// roundText estimates a round's share of MaxSweepText, without making its trials.
func (p *Plan) roundText(r *Round, factors []factor) float64 {
	longestExcluded := 0.0 // every trial is compared with it
	for _, rule := range r.Exclude {
		for _, number := range slices.Concat(rule...) {
			longestExcluded = max(longestExcluded, p.factorOf([][]int{{number}}).bytes)
		}
	}
	total := product(factors) * max(0, combined(1, factors).bytes+longestExcluded-usualText)
	for _, label := range r.Labels {
		lineage := p.Lineage(label)
		// Trials share a stage, unless they differ in something that it rests on.
		splitting := slices.DeleteFunc(slices.Clone(factors), func(f factor) bool {
			return !slices.ContainsFunc(lineage, func(label string) bool { return f.labels[label] })
		})
		bytes := combined(1, splitting).bytes
		t := p.Template(label)
		for _, name := range t.Given {
			bytes += float64(len(text(t.Values[name])))
		}
		total += product(splitting) * max(0, bytes-usualText)
	}
	return total
}

// checkSweepSize refuses a sweep that multiplies a long value, before its stages fill the memory.
func (b *builder) checkSweepSize() error {
	total := 0.0
	kept := factor{count: 1} // the trials that go on from the round before
	for i, written := range b.spec.Sweep {
		r := b.plan.Rounds[i]
		factors := append(b.plan.factors(r), kept)
		total += b.plan.roundText(r, factors)
		if total > MaxSweepText {
			return written.At.Errorf("written out for each trial and stage, the sweep's long values take %.0f MiB, "+
				"and the limit is %d MiB; put them in files, or split the sweep", total/(1<<20), MaxSweepText>>20)
		}
		kept = combined(min(float64(r.Keep), product(factors)), factors)
	}
	return nil
}
