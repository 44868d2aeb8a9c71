package store_test

import (
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestVerifyDropsOnlyWhatIsDamaged(t *testing.T) {
	ctx := t.Context()
	s := storetest.InFolder(t)
	m := storetest.Commit(t, s, "x")
	storetest.SaveCheckpoint(t, s, "x", 1)
	storetest.SaveCheckpoint(t, s, "x", 2)
	final := buckettest.Keys(t, s.Bucket(), layout.Checkpoints)[1]
	buckettest.Put(t, s.Bucket(), final, "rotten")

	Refused(t, s.Verify(ctx, m.Address, false), "checkpoints/", "damaged")
	Refused(t, s.Verify(ctx, m.Address, true), "checkpoints/", "damaged")
	buckettest.CheckKeys(t, s.Bucket(), layout.Checkpoints)
	found := Must(s.Names.Find(ctx, m.Address))(t)
	Equal(t, "the artifact", found.Content(), m.Content())
	OK(t, s.Verify(ctx, m.Address, false))

	storetest.SaveCheckpoint(t, s, "x", 2)
	buckettest.Put(t, s.Bucket(), storetest.KeyOf(m, "a.txt"), "rotten")
	Refused(t, s.Verify(ctx, m.Address, false), "a.txt", "damaged")
	Refused(t, s.Verify(ctx, m.Address, true), "a.txt", "damaged")
	Equal(t, "the artifact after its damage", Must(s.Artifacts.Lookup(ctx, m.Address))(t), nil)
	buckettest.CheckKeys(t, s.Bucket(), layout.Checkpoints, final)
}
