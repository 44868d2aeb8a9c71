package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

type gcResult struct {
	Garbage []store.Garbage `json:"garbage"`
	Bytes   int64           `json:"bytes"`
	Deleted bool            `json:"deleted"`
}

func (a *app) gcCommand() *cobra.Command {
	var days float64
	var yes bool
	cmd := a.withStore(&cobra.Command{
		Use:   "gc",
		Short: "Show what can be deleted and, with --yes, delete it",
		Long: "It keeps what is named, what a run that has not ended needs, what is newer than --days, and all that those came from.\n" +
			"It is safe beside running work: a run that does lose an artifact computes it again.",
		Example: "  ldfpg artifacts gc\n  ldfpg artifacts gc --days 30 --yes", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) error {
		if !(days >= 0 && days < 1e5) {
			return step.BadInput("--days must be from 0 to 100000")
		}
		used, err := plan.InUse(ctx, s)
		if err != nil {
			return err
		}
		r := gcResult{}
		if r.Garbage, err = s.FindGarbage(ctx, used, time.Now().Add(-time.Duration(days*24*float64(time.Hour)))); err != nil {
			return err
		}
		if yes {
			if r.Garbage, err = collect(ctx, s, r.Garbage); err != nil {
				return err
			}
		}
		for _, g := range r.Garbage {
			r.Bytes += g.Bytes
		}
		r.Deleted = yes
		return a.print(r, r.text)
	})
	cmd.Flags().Float64Var(&days, "days", 14, "keep all that is newer")
	cmd.Flags().BoolVar(&yes, "yes", false, "delete, rather than show the plan")
	return cmd
}

// collect deletes the garbage, and passes over what came into use after it was listed.
func collect(ctx context.Context, s *store.Store, garbage []store.Garbage) (deleted []store.Garbage, err error) {
	var used store.InUse
	var lookAgain time.Time
	for _, g := range garbage {
		if start := time.Now(); start.After(lookAgain) {
			if used, err = plan.InUse(ctx, s); err == nil {
				err = s.Protect(ctx, used)
			}
			if err != nil {
				return deleted, err
			}
			lookAgain = time.Now().Add(max(time.Second, time.Since(start)))
		}
		if used[g.ID] && g.Kind != store.Leftover {
			continue
		}
		if err := s.Collect(ctx, g); err != nil {
			return deleted, err
		}
		deleted = append(deleted, g)
	}
	return append([]store.Garbage{}, deleted...), nil
}

func (r gcResult) text(out *table) {
	for _, g := range r.Garbage {
		out.row(g.Kind, fmt.Sprintf("%.12s", g.ID), size(g.Bytes))
	}
	if r.Deleted {
		out.row(fmt.Sprintf("Deleted %d items, %s.", len(r.Garbage), size(r.Bytes)))
	} else {
		out.row(fmt.Sprintf("%d items, %s, can go. Nothing was deleted; --yes does that.", len(r.Garbage), size(r.Bytes)))
	}
}
