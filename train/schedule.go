package train

import (
	"math"
	"slices"
)

// schedule says which rows and which learning rate each update gets. Updates are counted from 0.
type schedule struct {
	Options
	rows     []int
	perEpoch int // updates; an incomplete last batch is dropped

	// shuffled is the order of the rows in the epoch that was last asked for.
	shuffled []int
	epoch    int
}

func newSchedule(o Options, rows []int) *schedule {
	o.Batch = min(o.Batch, len(rows))
	perEpoch := len(rows) / o.Batch
	if o.Steps == 0 {
		o.Steps = o.Epochs * perEpoch
	}
	return &schedule{Options: o, rows: rows, perEpoch: perEpoch, epoch: -1}
}

func (s *schedule) rowsOf(update int) []int {
	epoch, batch := update/s.perEpoch, update%s.perEpoch
	if epoch != s.epoch {
		s.shuffle(epoch)
	}
	return s.shuffled[batch*s.Batch:][:s.Batch]
}

func (s *schedule) shuffle(epoch int) {
	rows := slices.Clone(s.rows)
	Random(s.Seed, "epoch", epoch).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	s.shuffled = rows
	s.epoch = epoch
}

func (s *schedule) rate(update int) float64 {
	if s.RateSchedule == "constant" {
		return s.LearningRate
	}
	const warmUpFraction = 0.03
	at, total := float64(update), float64(s.Steps)
	warmedUp := min(1, (at+1)/(warmUpFraction*total))
	return s.LearningRate * warmedUp * (1 + math.Cos(math.Pi*at/total)) / 2
}

// Spread returns n of the rows, evenly spaced. With fewer rows than that, some repeat.
func Spread(rows []int, n int) []int {
	chosen := make([]int, n)
	for i := range chosen {
		chosen[i] = rows[i*len(rows)/n]
	}
	return chosen
}
