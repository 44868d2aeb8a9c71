package train

import (
	"sync"

	"github.com/gomlx/gomlx/core/tensors"
	"github.com/sourcegraph/conc/panics"
)

// inputs returns what the learning program takes for an update, which is counted from 0.
func (l *loop) inputs(update int) ([]*tensors.Tensor, error) {
	batch, err := l.Batch(l.rowsOf(update), Random(l.Seed, "batch", update))
	if err != nil {
		return nil, err
	}
	factors := l.optimiser.factors(l.rate(update), update+1)
	return append([]*tensors.Tensor{tensors.FromValue(factors)}, batch...), nil
}

// prepared is the outcome of making one update's inputs.
type prepared struct {
	inputs []*tensors.Tensor
	err    error
	thrown *panics.Recovered
}

// take returns the outcome. It throws a panic again on the training's goroutine, where its caller can
// recover.
func (p prepared) take() ([]*tensors.Tensor, error) {
	if p.thrown != nil {
		panic(p.thrown)
	}
	return p.inputs, p.err
}

// prefetch makes the inputs of the remaining updates while the device works. Call stop when done.
func (l *loop) prefetch() (batches <-chan prepared, stop func()) {
	const ahead = 2
	ready := make(chan prepared, ahead)
	stopped := make(chan struct{})
	first := l.Step
	var maker sync.WaitGroup
	maker.Go(func() {
		defer close(ready)
		for update := first; update < l.stop; update++ {
			var next prepared
			next.thrown = panics.Try(func() { next.inputs, next.err = l.inputs(update) })
			select {
			case ready <- next:
			case <-stopped:
				return
			}
		}
	})
	return ready, func() {
		close(stopped)
		maker.Wait()
	}
}
