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
	// Unfinished are the old runs that keep their data only because they have not ended.
	Unfinished []string `json:"unfinished_runs,omitempty"`
}

func (a *app) gcCommand() *cobra.Command {
	var days float64
	var yes bool
	cmd := a.withStore(&cobra.Command{
		Use:   "gc",
		Short: "Show what can be deleted and, with --yes, delete it",
		Long: "It keeps what is named, what was made or used in the last --days, what a run that has not ended needs,\n" +
			"what is being written, and all that those came from. It is safe beside running work, and deletes only\n" +
			"what ldfpg wrote.",
		Example: "  ldfpg artifacts gc\n  ldfpg artifacts gc --days 30 --yes", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) error {
		if !(days >= 0 && days < 1e5) {
			return step.BadInput("--days must be from 0 to 100000")
		}
		r, err := collect(ctx, s, time.Now().Add(-time.Duration(days*24*float64(time.Hour))), yes)
		if err != nil {
			return err
		}
		return a.print(r, r.text)
	})
	cmd.Flags().Float64Var(&days, "days", 14, "keep all that was made or used since")
	cmd.Flags().BoolVar(&yes, "yes", false, "delete, rather than show the plan")
	return cmd
}

func collect(ctx context.Context, s *store.Store, since time.Time, deleting bool) (r gcResult, err error) {
	find := s.FindGarbage
	if deleting {
		find = s.Collect
	}
	r.Deleted = deleting
	if r.Garbage, err = find(ctx, plan.GC(s, since)); err != nil {
		return r, err
	}
	for _, g := range r.Garbage {
		r.Bytes += g.Bytes
	}
	runs, err := s.Runs(ctx)
	for i, run := range runs {
		if run.Submitted.Before(since) && run.Unfinished(runs[:i]) {
			r.Unfinished = append(r.Unfinished, run.ID)
		}
	}
	return r, err
}

func (r gcResult) text(out *table) {
	for _, g := range r.Garbage {
		out.row(g.Kind, g.Short(), size(g.Bytes))
	}
	for _, id := range r.Unfinished {
		out.row(fmt.Sprintf("%s has not ended, and keeps what it needs until 'ldfpg cancel %[1]s'.", id))
	}
	if r.Deleted {
		out.row(fmt.Sprintf("Deleted %d items, %s.", len(r.Garbage), size(r.Bytes)))
	} else {
		out.row(fmt.Sprintf("%d items, %s, can go. Nothing was deleted; --yes does that.", len(r.Garbage), size(r.Bytes)))
	}
}
