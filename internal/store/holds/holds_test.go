package holds_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// These tests run on the clock of synctest, so that their waits take no time.

func TestAHoldLastsUntilItIsReleased(t *testing.T) {
	s := storetest.InFolder(t)
	synctest.Test(t, func(t *testing.T) {
		release := Must(s.Holds.Hold(t.Context(), "a", "b"))(t)
		time.Sleep(time.Hour)
		held := Must(s.Holds.Held(t.Context()))(t)
		storetest.Same(t, "the held addresses", held, []string{"a", "b"})
		release()
		buckettest.CheckKeys(t, s.Bucket(), layout.Holds)
	})
}

func TestAHoldThatIsNoLongerRenewedExpires(t *testing.T) {
	s := storetest.InFolder(t)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		Must(s.Holds.Hold(ctx, "a"))(t)
		cancel()
		time.Sleep(time.Hour)
		held := Must(s.Holds.Held(t.Context()))(t)
		Equal(t, "held addresses", len(held), 0)
	})
}

func TestOthersWaitUntilAGCWithdrawsOrItsTimeIsUp(t *testing.T) {
	s := storetest.InFolder(t)
	synctest.Test(t, func(t *testing.T) {
		timeWaited := func() time.Duration {
			start := time.Now()
			OK(t, s.Holds.AwaitGC(t.Context()))
			return time.Since(start).Round(time.Second)
		}
		withdraw := Must(s.Holds.AnnounceGC(t.Context(), time.Now().Add(time.Minute)))(t)
		time.AfterFunc(5*time.Second, func() { Equal(t, "the withdrawal's error", withdraw(), nil) })
		Equal(t, "the wait for a gc that ends", timeWaited(), 5*time.Second)

		Must(s.Holds.AnnounceGC(t.Context(), time.Now().Add(time.Minute)))(t)
		Equal(t, "the wait for a gc that died", timeWaited(), time.Minute)
	})
}
