package steps

import (
	"context"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

// variablePrefixes has the prefix of a variable's figures, by the ensemble that they describe.
var variablePrefixes = map[string]string{
	"md":        metrics.MD,
	"generated": "",
	"decoder":   metrics.Decoder,
	"encoder":   metrics.Encoder,
}

func (s *scoring) scoreVariables(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.params.Variables)) {
		if err := s.scoreVariable(ctx, name, s.params.Variables[name]); err != nil {
			return err
		}
	}
	return nil
}

func (s *scoring) scoreVariable(ctx context.Context, name string, definition metrics.VariableSpec) error {
	variable, err := definition.Resolve(&s.in.Frames.Topology)
	if err != nil {
		return step.BadInput("variable %s: %w", name, err)
	}
	for _, warning := range variable.Warnings {
		s.job.Log.Warn("variable " + name + ": " + warning)
	}
	inMD, err := measureFrames(ctx, variable, s.in.Frames)
	if err != nil {
		return err
	}
	ensembles := []metrics.Values{
		{Ensemble: "md", Values: inMD},
		{Ensemble: "generated", Values: measureStructures(variable, s.generated.Matrix())},
	}
	for _, part := range []string{"decoder", "encoder"} {
		if structures, ok := s.reconstructed[variablePrefixes[part]]; ok {
			values := measureStructures(variable, structures)
			ensembles = append(ensembles, metrics.Values{Ensemble: part, Values: values})
		}
	}
	distribution := variable.Distribution(name, definition.Bins, ensembles)
	for i, curve := range distribution.Curves {
		prefix := variablePrefixes[ensembles[i].Ensemble] + "cv." + name + "."
		s.figures.Add(prefix, metrics.Figures{"mean": curve.Mean, "sd": curve.Spread})
	}
	const mdCurve, generatedCurve = 0, 1
	s.figures["cv."+name+".jsd"] = distribution.Divergence(mdCurve, generatedCurve)
	s.analysis.Variables = append(s.analysis.Variables, distribution)
	return nil
}

// measureFrames reads one frame at a time.
func measureFrames(ctx context.Context, variable *metrics.Variable, d *md.Dataset) ([]float64, error) {
	values := make([]float64, d.Frames.Len())
	x := make([]float32, len(d.Mean))
	for row := range values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := d.Frames.Read(row, x); err != nil {
			return nil, err
		}
		values[row] = variable.Measure(x)
	}
	return values, nil
}

func measureStructures(variable *metrics.Variable, structures linalg.Matrix) []float64 {
	values := make([]float64, structures.Rows)
	for i := range values {
		values[i] = variable.Measure(structures.Row(i))
	}
	return values
}
