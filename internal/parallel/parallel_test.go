package parallel

import (
	"context"
	"errors"
	"fmt"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// thrownBy returns the text of the panic that reaches the caller of f.
func thrownBy(f func() error) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	_ = f()
	return ""
}

func faultyBody(i int) error {
	if i == 3 {
		panic("a fault in the body")
	}
	return nil
}

func TestAPanicReachesTheCallerWithItsStack(t *testing.T) {
	ctx := t.Context()
	innerLoop := func(int) error { return For(ctx, 100, faultyBody) }
	loops := map[string]func() error{
		"For":     func() error { return For(ctx, 100, faultyBody) },
		"Waiting": func() error { return Waiting(ctx, 100, faultyBody) },
		"Each":    func() error { return Each(ctx, 100, func(i int) { _ = faultyBody(i) }) },
		"nested":  func() error { return For(ctx, 2, innerLoop) },
	}
	for name, loop := range loops {
		t.Run(name, func(t *testing.T) {
			Mentions(t, thrownBy(loop), "a fault in the body", "parallel.faultyBody")
		})
	}
}

func TestAPanicStopsTheOtherJobsAndOutranksTheirErrors(t *testing.T) {
	waits := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	panics := func(context.Context) error { return faultyBody(3) }
	fails := func(context.Context) error { return errors.New("an error") }
	for _, other := range []func(context.Context) error{waits, fails} {
		thrown := thrownBy(func() error { return Together(t.Context(), other, panics) })
		Mentions(t, thrown, "a fault in the body")
	}
	Refused(t, Together(t.Context(), waits, fails), "an error")
}
