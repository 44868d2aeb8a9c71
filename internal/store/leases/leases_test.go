package leases_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	"github.com/ldfpg/ldfpg/internal/store/leases"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestALeaseHasOneHolder(t *testing.T) { leaseHasOneHolder(t, storetest.InFolder(t)) }

func TestInteropALeaseHasOneHolder(t *testing.T) { storetest.OnEachServer(t, leaseHasOneHolder) }

func giveWay(last leases.Lease) (leases.Holder, error) {
	return leases.Holder{}, fmt.Errorf("%w: %s", leases.ErrLeased, last.Holder.Run)
}

func takeOver(last leases.Lease) (leases.Holder, error) {
	return leases.Holder{Deaths: last.Holder.Deaths + 1}, nil
}

func leaseHasOneHolder(t *testing.T, s *store.Store) {
	ctx := t.Context()
	acquire := func(run string, succeed leases.Succession) (*leases.Lease, error) {
		return s.Leases.Acquire(ctx, storetest.At("x"), leases.Holder{Run: run}, time.Minute, succeed)
	}
	first := Must(acquire("first", giveWay))(t)
	_, err := acquire("early", giveWay)
	Refused(t, err, "another worker", "first")
	OK(t, first.Renew(ctx))

	Must(acquire("second", takeOver))(t)
	third := Must(acquire("third", takeOver))(t)
	Equal(t, "the deaths that the third knows of", third.Holder.Deaths, 2)
	Equal(t, "the first has lost it", errors.Is(first.Renew(ctx), leases.ErrLeased), true)

	first.Release(ctx)
	OK(t, third.Renew(ctx))
	third.Release(ctx)
	buckettest.CheckKeys(t, s.Bucket(), layout.Leases)
}

func TestALapsedLeaseProtectsNothing(t *testing.T) {
	s := storetest.InFolder(t)
	for word, term := range map[string]time.Duration{"live": time.Minute, "lapsed": -time.Second} {
		Must(s.Leases.Acquire(t.Context(), storetest.At(word), leases.Holder{}, term, giveWay))(t)
	}
	leased := Must(s.Leases.Leased(t.Context()))(t)
	storetest.Same(t, "the leased addresses", leased, []string{storetest.At("live")})
}
