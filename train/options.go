package train

import (
	"cmp"
	"errors"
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

// Defaults returns options for that many training steps, with a cosine schedule.
func Defaults(updates, batch int, learningRate float64) Options {
	return Options{
		Steps:             updates,
		Batch:             batch,
		LearningRate:      learningRate,
		RateSchedule:      "cosine",
		Beta2:             0.99,
		Seed:              1,
		CheckpointSeconds: 60,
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

// completedBy returns the options with a task's usual values for those that are left open.
func (o Options) completedBy(task Task) Options {
	o.Batch = cmp.Or(o.Batch, task.UsualBatch, 32)
	if o.Epochs == 0 {
		o.Steps = cmp.Or(o.Steps, task.UsualSteps)
	}
	return o
}
