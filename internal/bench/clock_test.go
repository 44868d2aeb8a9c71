package bench

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestATimingIsTheMedianLapAfterTheWarmUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The first three laps warm up. Five more are needed, however short the duration.
		laps := []time.Duration{900, 900, 900, 10, 50, 30, 800, 20, 700, 700, 700}
		ticks := 0
		median := Must(measure(t.Context(), "cpu", 0, func(ctx context.Context, c *clock) error {
			for ; ctx.Err() == nil; ticks++ {
				time.Sleep(laps[ticks])
				c.tick()
			}
			return ctx.Err()
		}))(t)
		Equal(t, "ticks", ticks, 8)
		Equal(t, "median", median, 30)
	})
}

func TestAFailureOfTheWorkIsNoTiming(t *testing.T) {
	_, err := measure(t.Context(), "cpu", 0, func(context.Context, *clock) error { return errors.New("out of memory") })
	Refused(t, err, "out of memory")
}
