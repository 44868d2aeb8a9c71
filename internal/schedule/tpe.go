package schedule

import (
	"strconv"

	"github.com/c-bata/goptuna"
	"github.com/c-bata/goptuna/tpe"

	"github.com/ldfpg/ldfpg/internal/plan"
)

// observation is the values of a finished trial, and its loss.
type observation struct {
	drawn []float64
	loss  float64
}

// propose returns the values of a search's nth trial, by the tree-structured Parzen estimator
// (Bergstra et al., 2011). That compares good trials with bad ones, so with fewer than two
// observations the values are random.
func propose(sampler plan.Sampler, n int, seen []observation) ([]float64, error) {
	if len(seen) < 2 {
		return sampler.Draw(n)
	}
	history, err := historyOf(seen)
	if err != nil {
		return nil, err
	}
	estimator := tpe.NewSampler(
		tpe.SamplerOptionSeed(sampler.SeedOf(n)),
		tpe.SamplerOptionNumberOfStartupTrials(0), // The plan has drawn those.
	)
	values := make([]float64, len(sampler.Space))
	for i, dimension := range sampler.Space {
		distribution := dimension.Distribution()
		if dimension.Options > 0 {
			// Options have no order, so a good one says nothing about its neighbours.
			distribution = goptuna.CategoricalDistribution{Choices: make([]string, dimension.Options)}
		}
		value, err := estimator.Sample(history, goptuna.FrozenTrial{}, strconv.Itoa(i), distribution)
		if err != nil {
			return nil, err
		}
		values[i] = dimension.Round(value)
	}
	return values, nil
}

// historyOf returns observations as the library takes them. A dimension's index is its name.
func historyOf(seen []observation) (*goptuna.Study, error) {
	history, err := goptuna.CreateStudy("search", goptuna.StudyOptionLogger(nil))
	if err != nil {
		return nil, err
	}
	for _, o := range seen {
		params := map[string]float64{}
		for i, value := range o.drawn {
			params[strconv.Itoa(i)] = value
		}
		finished := goptuna.FrozenTrial{
			State:          goptuna.TrialStateComplete,
			Value:          o.loss,
			InternalParams: params,
		}
		if _, err := history.Storage.CloneTrial(history.ID, finished); err != nil {
			return nil, err
		}
	}
	return history, nil
}
