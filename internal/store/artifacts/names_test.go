package artifacts_test

import (
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestANameMovesOnlyWhenToldTo(t *testing.T) {
	ctx := t.Context()
	s := storetest.InFolder(t)
	first := storetest.Commit(t, s, "first").Address
	second := storetest.Commit(t, s, "second").Address
	OK(t, s.Names.Set(ctx, "best", first, false))
	OK(t, s.Names.Set(ctx, "best", first, false))
	Refused(t, s.Names.Set(ctx, "best", second, false), "already names", "--force")

	OK(t, s.Names.Set(ctx, "best", second, true))
	names := Must(s.Names.ByAddress(ctx))(t)
	storetest.Same(t, "the names", names, map[string][]string{second: {"best"}})

	OK(t, s.Names.Remove(ctx, "best"))
	Refused(t, s.Names.Remove(ctx, "best"), "has no name")
}

func TestAReferenceIsANameOrTheStartOfAnAddress(t *testing.T) {
	ctx := t.Context()
	s := storetest.InFolder(t)
	address := storetest.Commit(t, s, "x").Address
	OK(t, s.Names.Set(ctx, "best", address, false))
	for _, reference := range []string{"best", address, address[:6]} {
		Equal(t, "the address of "+reference, Must(s.Names.Resolve(ctx, reference))(t), address)
	}
	for _, reference := range []string{"worst", storetest.At("y"), address[:5], "../best"} {
		_, err := s.Names.Resolve(ctx, reference)
		Refused(t, err, "names no artifact")
	}
	for _, name := range []string{"abc123", "a/b", ""} {
		Refused(t, s.Names.Set(ctx, name, address, false), "cannot be a name")
	}
}
