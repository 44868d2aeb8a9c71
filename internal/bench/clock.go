package bench

import (
	"context"
	"errors"
	"slices"
	"time"
)

var errTimed = errors.New("timed for long enough")

// measure returns the median time between the ticks of some work.
func measure(ctx context.Context, device string, duration time.Duration, w work) (time.Duration, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &clock{device: device, duration: duration, stop: stop}
	err := w(ctx, c)
	stoppedByClock := errors.Is(context.Cause(ctx), errTimed)
	if err != nil && !stoppedByClock {
		return 0, err
	}
	slices.Sort(c.laps)
	return c.laps[len(c.laps)/2], nil
}

// clock notes the time between ticks, and stops the work when it has enough.
type clock struct {
	device   string
	duration time.Duration
	stop     context.CancelCauseFunc

	ticks          int
	warm, lastTick time.Time
	laps           []time.Duration
}

func (c *clock) tick() {
	const warmUpTicks, leastLaps = 3, 5
	now := time.Now()
	lap := now.Sub(c.lastTick)
	c.lastTick = now
	c.ticks++
	if c.ticks <= warmUpTicks {
		c.warm = now
		return
	}
	c.laps = append(c.laps, lap)
	if len(c.laps) >= leastLaps && now.Sub(c.warm) > c.duration {
		c.stop(errTimed)
	}
}

// host is a training's host that ticks after each training step, and stores nothing.
type host struct {
	device string
	tick   func()
}

func (h host) Device() string                                  { return h.device }
func (host) Share() float64                                    { return 1 }
func (h host) Training(int, int, float64)                      { h.tick() }
func (host) LoadCheckpoint(context.Context) ([]byte, error)    { return nil, nil }
func (host) SaveCheckpoint(context.Context, int, []byte) error { return nil }
func (host) Keep(context.Context, int, []byte) error           { return nil }
func (host) Recall(context.Context, int) ([]byte, error)       { return nil, nil }
