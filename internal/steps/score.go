package steps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

var ensembleInput = step.Input{Name: "ensemble", Kind: kindEnsemble}

type scoreParams struct {
	Variables map[string]metrics.VariableSpec `json:"variables" doc:"collective variables, by name"`
	metrics.Power
}

func (p scoreParams) CheckInputs(inputs map[string]*step.Planned) error {
	if inputs["decoder"] != nil && inputs["latents"] == nil {
		return errors.New("scoring a decoder needs its latents; add the input latents")
	}
	errs := []error{oneLineage{}.CheckInputs(inputs)}
	for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
		if protein := plannedProtein(inputs["frames"]); protein != nil {
			if _, err := p.Variables[name].Resolve(protein); err != nil {
				errs = append(errs, fmt.Errorf("variable %s: %w", name, err))
			}
		}
	}
	return errors.Join(errs...)
}

func init() {
	register(step.Define(step.Info{
		Name: "score", Version: 3, Makes: []string{kindScores}, Accelerated: true,
		Inputs: []step.Input{
			framesInput, ensembleInput, {Name: "encoder", Kind: kindEncoder, Optional: true},
			{Name: "latents", Kind: kindLatents, Optional: true}, {Name: "decoder", Kind: kindDecoder, Optional: true},
		},
		Doc: "Scores an ensemble, and the encoder and decoder if given, each beside MD's own figures.",
	}, scoreParams{Power: metrics.UsualPower}, runScore))
}

// scoring gathers the results of a score stage.
type scoring struct {
	scoreParams
	job       *step.Job
	data      *md.Dataset
	generated metrics.Sample
	paper     *metrics.Paper
	figures   metrics.Figures
	analysis  metrics.Analysis
	// reconstructed holds held-out frames by the prefix of the part that made them.
	reconstructed map[string]linalg.Matrix
}

func runScore(ctx context.Context, job *step.Job, p scoreParams) error {
	in := inputs{job: job}
	d := in.frames()
	if in.err != nil {
		return in.err
	}
	s := &scoring{scoreParams: p, job: job, data: d, paper: metrics.NewPaper(d), figures: metrics.Figures{}, reconstructed: map[string]linalg.Matrix{}}
	if err := readEnsemble(ctx, job, d.Protein, &s.generated); err != nil {
		return err
	}
	parts := []func(context.Context) error{s.scoreParts, s.scoreEnsemble, s.scoreVariables, s.projectLatents}
	for i, part := range parts {
		if err := part(ctx); err != nil {
			return err
		}
		job.Progress(float64(i+1), len(parts))
	}
	job.Measurements = energyOf(job.Lineage, p.Power)
	if s.figures["bond_rms"] > 0.5 {
		job.Log.Warn(fmt.Sprintf("bonds are off by %.3g Å, so these structures are not physical; train for longer", s.figures["bond_rms"]))
	}
	analysis, err := json.Marshal(s.analysis) // indented, its histograms would take five times the room
	if err != nil {
		return step.Permanent(err)
	}
	return errors.Join(os.WriteFile(job.Path(analysisFile), analysis, 0o666), job.SetMetrics(s.figures))
}

// energyOf estimates what some stages took. It follows the clock, and so must stay out of the files.
func energyOf(stages []step.Artifact, power metrics.Power) metrics.Figures {
	var cpuSeconds, gpuSeconds float64
	for _, stage := range stages {
		if device.Accelerated(stage.Device) {
			gpuSeconds += stage.Seconds
		} else {
			cpuSeconds += stage.Seconds
		}
	}
	figures := metrics.Figures{}
	figures.Add("energy.", power.Energy(cpuSeconds, gpuSeconds))
	return figures
}

// readEnsemble reads the file, not the numbers behind it, since the file is what the user gets.
func readEnsemble(ctx context.Context, job *step.Job, p *md.Protein, into *metrics.Sample) error {
	ensemble := job.Inputs[ensembleInput.Name]
	if err := into.Read(ctx, p, ensemble.Path(md.TopologyFile), ensemble.Path(ensembleFile)); err != nil {
		return cmp.Or(ctx.Err(), step.Permanent(errors.New(err.Error()))) // the file is not the user's to mend
	}
	return nil
}

func (s *scoring) add(prefix string) func(metrics.Figures, error) error {
	return func(figures metrics.Figures, err error) error {
		s.figures.Add(prefix, figures)
		return err
	}
}

func (s *scoring) scoreEnsemble(ctx context.Context) error {
	figures, portrait, err := metrics.Portray(ctx, s.data, &s.generated, s.reconstructed[metrics.Decoder])
	s.analysis.Portrait = portrait
	return errors.Join(
		s.add("")(figures, err),
		s.add("")(metrics.ScoreHeldOut(ctx, s.data, &s.generated)),
		s.add("")(s.paper.Ensembles(ctx, &s.generated)))
}

// scoreParts scores what the encoder's head and the decoder make of held-out frames.
func (s *scoring) scoreParts(ctx context.Context) error {
	in := inputs{job: s.job}
	latents := map[string]*md.Series{"decoder": in.latents()} // the encoder's head needs none
	for _, name := range []string{"encoder", "decoder"} {
		weights := in.weights(name)
		if weights == nil {
			continue
		}
		r, err := reconstruct(ctx, s.job, weights, model.Inputs{Frames: s.data, Latents: latents[name]})
		if err == nil {
			err = s.add(name + ".")(s.paper.Reconstruction(ctx, r))
		}
		if err == nil && len(s.reconstructed) == 0 {
			err = s.add(metrics.Original)(s.paper.Structures(ctx, r.Want))
		}
		if err != nil {
			return err
		}
		s.reconstructed[name+"."] = r.Got
	}
	return in.err
}

func (s *scoring) scoreVariables(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		v, err := s.Variables[name].Resolve(&s.data.Topology)
		if err != nil {
			return step.BadInput("variable %s: %w", name, err)
		}
		for _, warning := range v.Warnings {
			s.job.Log.Warn("variable " + name + ": " + warning)
		}
		own, x := make([]float64, s.data.Frames.Len()), make([]float32, len(s.data.Mean))
		for row := range own {
			if err := errors.Join(ctx.Err(), s.data.Frames.Read(row, x)); err != nil {
				return err
			}
			own[row] = v.Measure(x)
		}
		ensembles, prefixes := []metrics.Values{{Ensemble: "md", Values: own}}, []string{metrics.MD}
		add := func(ensemble, prefix string, structures linalg.Matrix) {
			values := make([]float64, structures.Rows)
			for f := range values {
				values[f] = v.Measure(structures.Row(f))
			}
			if len(values) > 0 {
				ensembles, prefixes = append(ensembles, metrics.Values{Ensemble: ensemble, Values: values}), append(prefixes, prefix)
			}
		}
		add("generated", "", s.generated.Matrix())
		add("decoder", metrics.Decoder, s.reconstructed[metrics.Decoder])
		add("encoder", metrics.Encoder, s.reconstructed[metrics.Encoder])
		d := v.Distribution(name, s.Variables[name].Bins, ensembles)
		for i, curve := range d.Curves {
			s.figures.Add(prefixes[i]+"cv."+name+".", metrics.Figures{"mean": curve.Mean, "sd": curve.Spread})
		}
		s.figures["cv."+name+".jsd"], s.analysis.Variables = d.Divergence(0, 1), append(s.analysis.Variables, d)
	}
	return nil
}

func (s *scoring) projectLatents(context.Context) error {
	in := inputs{job: s.job}
	latents, pool := in.latents(), in.weights("latents")
	if latents == nil || pool == nil {
		return in.err
	}
	generated := open(&in, "ensemble", latentsArray, md.OpenSeries)
	layout, err := model.LayoutOf(pool)
	if err := errors.Join(in.err, err); err != nil {
		return err
	}
	parts := []string{model.WholeLatent}
	if layout.Backbone.Size() > 0 {
		parts = []string{model.BackbonePart, model.SideChainPart}
	}
	for _, part := range parts {
		offset, shape := layout.Part(part)
		projection, err := metrics.Project(part, offset, shape.Size(), latents, generated)
		if err != nil {
			return err
		}
		s.analysis.Latents = append(s.analysis.Latents, projection)
	}
	return nil
}
