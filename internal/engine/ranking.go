package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

// Ranking returns the trials as people see them, in the order of Trials.
func (s *Status) Ranking() []ranking.Trial {
	best := s.Best()
	trials := make([]ranking.Trial, len(s.Trials))
	for i, trial := range s.Trials {
		settings := make(map[string]string, len(trial.Params))
		for name, value := range trial.Params {
			settings[name] = plan.Show(value)
		}
		trials[i] = ranking.Trial{
			Number:   trial.Number,
			Round:    trial.Round,
			Rank:     trial.Rank,
			Best:     trial == best,
			State:    trial.State,
			Note:     noteOn(trial),
			Params:   trial.Params,
			Settings: settings,
			Metrics:  trial.Metrics,
			Spread:   trial.Spread,
		}
	}
	return trials
}

// noteOn says why a trial failed or does not rank.
func noteOn(trial *schedule.Outcome) string {
	switch {
	case trial.BarredBy != nil:
		return trial.BarredBy.Reason
	case trial.Share > 0 && trial.Error == "":
		return fmt.Sprintf("at %.3g%% of its training", 100*trial.Share)
	}
	return trial.Error
}

// CSV returns the ranking with every parameter and metric.
func (s *Status) CSV() []byte {
	trials := s.Ranking()
	return ranking.NewCSV(trials, ranking.MetricNames(trials)).Bytes()
}

// SweepPage returns the page of a sweep: its ranking, the effect of each axis, and the loss curves.
func (e *Engine) SweepPage(ctx context.Context, status *Status) ([]byte, error) {
	run := status.Run
	if !status.Plan.Swept {
		return nil, step.BadInput("%s is no sweep; run it again with --out DIR for its report.html", run.ID)
	}
	sweep := &ranking.Sweep{Name: run.Name, ID: run.ID, State: run.State, Trials: status.Ranking()}
	for _, round := range status.Plan.Rounds {
		shown := ranking.Round{Name: round.Name}
		if round.Objective != nil {
			shown.Metric = round.Objective.Metric
			shown.Goal = round.Objective.Goal
		}
		sweep.Rounds = append(sweep.Rounds, shown)
	}
	if err := e.addCurves(ctx, sweep, status.Trials); err != nil {
		return nil, err
	}
	return e.config.Science.DrawSweep(sweep)
}

// addCurves gives a sweep the losses of its trainings, each once.
func (e *Engine) addCurves(ctx context.Context, sweep *ranking.Sweep, trials []*schedule.Outcome) error {
	var trainings []*artifacts.Manifest
	placeOf := map[string]int{} // by address
	for i, trial := range trials {
		for _, stage := range trial.Stages {
			if stage.Artifact == nil || !stage.Artifact.Has(e.CurveFile()) {
				continue
			}
			if _, isKnown := placeOf[stage.Address]; !isKnown {
				placeOf[stage.Address] = len(trainings)
				trainings = append(trainings, stage.Artifact)
				sweep.Curves = append(sweep.Curves, ranking.Curve{Label: stage.Label})
			}
			sweep.Trials[i].Curves = append(sweep.Trials[i].Curves, placeOf[stage.Address])
		}
	}
	return parallel.For(ctx, len(trainings), func(i int) error {
		points, err := e.readCurve(ctx, trainings[i])
		sweep.Curves[i].Points = points
		return err
	})
}

// readCurve gives nothing for a file that is damaged, since the ranking stands without it.
func (e *Engine) readCurve(ctx context.Context, training *artifacts.Manifest) ([]ranking.Point, error) {
	file, err := e.OpenFile(ctx, training, e.CurveFile())
	if errors.Is(err, bucket.ErrDamaged) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return e.config.Science.CurvePoints(content), nil
}
