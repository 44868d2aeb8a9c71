package recurring_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ldfpg/ldfpg/internal/recurring"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAJobRunsOnTimeAndWhenNudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var seconds []float64
		job := recurring.Start(10*time.Second, func() { seconds = append(seconds, time.Since(start).Seconds()) })
		time.Sleep(13 * time.Second)
		job.Nudge()
		time.Sleep(10 * time.Second)
		job.Stop()
		time.Sleep(time.Minute)
		Equal(t, "times of the calls", seconds, []float64{10, 13, 20})
	})
}

func TestOnlyAFaultThatLastsIsToldOfAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failsAt = ".x.xxxx..xx" // an x for each check that fails
		ctx, cancel := context.WithCancel(t.Context())
		checks := 0
		check := func(context.Context) error {
			if checks == len(failsAt) {
				cancel()
				return nil
			}
			checks++
			if failsAt[checks-1] == 'x' {
				return errors.New("down")
			}
			return nil
		}
		var told []string
		recurring.Monitor(ctx, check, func(fault error) { told = append(told, fmt.Sprint(checks, fault)) })
		Equal(t, "what was told", told, []string{"5 down", "8 <nil>", "11 down"})
	})
}
