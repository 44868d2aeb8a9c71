package cli

import (
	"context"
	"errors"
	"io"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/report"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// html returns the report of a sweep.
func (r *runResult) html(ctx context.Context, s *store.Store) ([]byte, error) {
	sweep := report.Sweep{Name: r.Name, ID: r.ID, State: r.State}
	for _, round := range r.plan.Rounds {
		shown := report.Round{Name: round.Name}
		if o := round.Objective; o != nil {
			shown.Metric, shown.Goal = o.Metric, o.Goal
		}
		sweep.Rounds = append(sweep.Rounds, shown)
	}
	var trained []*store.Manifest
	places := map[string]int{}
	for _, t := range r.Trials {
		trial := report.Trial{Number: t.Number, Round: t.Round, Rank: t.Rank, State: t.State, Note: note(t), Params: t.Params, Metrics: t.Metrics, Spread: t.Spread}
		trial.Best = t == r.Best()
		for _, stage := range t.Stages {
			if stage.Artifact == nil || !stage.Artifact.Has(steps.CurveFile) {
				continue
			}
			if _, seen := places[stage.Address]; !seen {
				places[stage.Address] = len(trained)
				trained, sweep.Curves = append(trained, stage.Artifact), append(sweep.Curves, report.Curve{Label: stage.Label})
			}
			trial.Curves = append(trial.Curves, places[stage.Address])
		}
		sweep.Trials = append(sweep.Trials, trial)
	}
	err := parallel.For(ctx, len(trained), func(i int) (err error) {
		sweep.Curves[i].Points, err = fetchCurve(ctx, s, trained[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return sweep.HTML()
}

// fetchCurve gives no points for a file that is damaged or that a plugin meant otherwise: the ranking still stands.
func fetchCurve(ctx context.Context, s *store.Store, m *store.Manifest) (curve []train.Point, err error) {
	local, err := s.Fetch(ctx, m, steps.CurveFile)
	if err == nil {
		defer local.Close()
		curve, err = steps.ReadCurve(local.Dir)
	}
	if errors.Is(err, store.ErrDamaged) || step.IsPermanent(err) {
		return nil, nil
	}
	return curve, err
}

func (r *runResult) printHTML(ctx context.Context, s *store.Store, out io.Writer) error {
	if !r.plan.Swept {
		return step.BadInput("%s is no sweep; run it again with --out DIR for its report.html", r.ID)
	}
	page, err := r.html(ctx, s)
	if err == nil {
		_, err = out.Write(page)
	}
	return err
}
