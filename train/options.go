package train

import (
	"errors"
	"math"
	"slices"
)

// Options are the settings of a training. Embed them in a step's parameters.
type Options struct {
	Steps             int     `json:"train_steps" min:"0" replaces:"epochs" doc:"length of the training, in batches"`
	Epochs            int     `json:"epochs" min:"0" replaces:"train_steps" doc:"length of the training, in passes over the training frames"`
	Batch             int     `json:"batch" min:"0" max:"65536" doc:"frames in a batch, or all of them if there are fewer; 0 lets the step choose"`
	LearningRate      float64 `json:"learning_rate" above:"0" doc:"Adam's highest learning rate"`
	RateSchedule      string  `json:"rate_schedule" oneof:"cosine constant" doc:"cosine warms up over 3% of the training and ends at zero"`
	Beta2             float64 `json:"beta2" above:"0" below:"1" doc:"decay of Adam's second moment"`
	WeightDecay       float64 `json:"weight_decay" min:"0" doc:"decoupled weight decay, as in AdamW"`
	Seed              int64   `json:"seed" doc:"seed of the starting weights, the batches and the noise"`
	CheckpointSeconds float64 `json:"checkpoint_seconds" above:"0" key:"-" doc:"longest time between checkpoints; they come sooner while they cost under 1% of the time"`
}

// Defaults returns options for a training of that many steps, with a cosine schedule.
func Defaults(steps, batch int, learningRate float64) Options {
	return Options{
		Steps: steps, Batch: batch, LearningRate: learningRate,
		RateSchedule: "cosine", Beta2: 0.99, Seed: 1, CheckpointSeconds: 60,
	}
}

// Training returns the options, also from a struct that embeds them.
func (o Options) Training() Options { return o }

// Check refuses a training without a length.
func (o Options) Check() error {
	if o.Steps == 0 && o.Epochs == 0 {
		return errors.New("the training has no length; set train_steps or epochs to 1 or more")
	}
	return nil
}

// schedule says which rows and which learning rate each step gets.
type schedule struct {
	Options
	rows     []int
	shuffled []int
	epoch    int
	perEpoch int // an incomplete last batch is dropped
}

func newSchedule(o Options, rows []int) *schedule {
	o.Batch = min(o.Batch, len(rows))
	s := &schedule{Options: o, rows: rows, epoch: -1, perEpoch: len(rows) / o.Batch}
	if o.Steps == 0 {
		s.Steps = o.Epochs * s.perEpoch
	}
	return s
}

func (s *schedule) batch(step int) []int {
	if epoch := step / s.perEpoch; epoch != s.epoch {
		s.epoch, s.shuffled = epoch, slices.Clone(s.rows)
		Random(s.Seed, "epoch", epoch).Shuffle(len(s.rows), func(i, j int) {
			s.shuffled[i], s.shuffled[j] = s.shuffled[j], s.shuffled[i]
		})
	}
	return s.shuffled[step%s.perEpoch*s.Batch:][:s.Batch]
}

func (s *schedule) rate(step int) float64 {
	if s.RateSchedule == "constant" {
		return s.LearningRate
	}
	at, total := float64(step), float64(s.Steps)
	return s.LearningRate * min(1, (at+1)/(0.03*total)) * (1 + math.Cos(math.Pi*at/total)) / 2
}

// Spread returns n of the rows, evenly spaced. With fewer rows than that, some repeat.
func Spread(rows []int, n int) []int {
	out := make([]int, n)
	for i := range out {
		out[i] = rows[i*len(rows)/n]
	}
	return out
}
