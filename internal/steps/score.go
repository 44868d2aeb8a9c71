package steps

import (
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
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
)

type scoreParams struct {
	Variables map[string]metrics.VariableSpec `json:"variables" doc:"collective variables, by name"`
	metrics.Power
}

// CheckInputs reports every variable that the protein cannot have, so that all can be mended at once.
func (p scoreParams) CheckInputs(inputs map[string]*step.Planned) error {
	if inputs["decoder"] != nil && inputs["latents"] == nil {
		return errors.New("scoring a decoder needs its latents; add the input latents")
	}
	faults := []error{checkLineage(inputs)}
	for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
		protein := plannedProtein(inputs["frames"])
		if protein == nil {
			break
		}
		if _, err := p.Variables[name].Resolve(protein); err != nil {
			faults = append(faults, fmt.Errorf("variable %s: %w", name, err))
		}
	}
	return errors.Join(faults...)
}

func (p *program) scoreStep() *step.Step {
	return step.Define(step.Info{
		Name:    "score",
		Version: 3,
		Doc:     "Scores an ensemble, and the encoder and decoder if given, each beside MD's own figures.",
		Inputs: []step.Input{
			framesInput,
			ensembleInput,
			{Name: "encoder", Kind: kindEncoder, Optional: true},
			{Name: "latents", Kind: kindLatents, Optional: true},
			{Name: "decoder", Kind: kindDecoder, Optional: true},
		},
		Makes:       []string{kindScores},
		Accelerated: true,
	}, scoreParams{Power: metrics.UsualPower}, p.runScore)
}

// scoring gathers the results of a score stage.
type scoring struct {
	job       *step.Job
	params    scoreParams
	in        model.Inputs
	generated *metrics.Sample
	paper     *metrics.Paper

	figures  metrics.Figures
	analysis metrics.Analysis
	// reconstructed holds held-out frames by the prefix of the part that made them.
	reconstructed map[string]linalg.Matrix
}

func (p *program) runScore(ctx context.Context, job *step.Job, params scoreParams) error {
	s, err := p.newScoring(ctx, job, params)
	if err != nil {
		return err
	}
	phases := []func(context.Context) error{s.scoreParts, s.scoreEnsemble, s.scoreVariables, s.projectLatents}
	for i, phase := range phases {
		if err := phase(ctx); err != nil {
			return err
		}
		job.Progress(float64(i+1), len(phases))
	}
	job.Measurements = energyOf(job.Lineage, params.Power)
	const brokenBonds = 0.5 // Å
	if bondError := s.figures["bond_rms"]; bondError > brokenBonds {
		job.Log.Warn(fmt.Sprintf(
			"bonds are off by %.3g Å, so these structures are not physical; train for longer", bondError))
	}
	return s.save()
}

func (p *program) newScoring(ctx context.Context, job *step.Job, params scoreParams) (*scoring, error) {
	d, err := openFrames(job)
	if err != nil {
		return nil, err
	}
	generated, err := readEnsemble(ctx, job, d.Protein)
	if err != nil {
		return nil, err
	}
	latents, pool, err := openPooled(job)
	if err != nil {
		return nil, err
	}
	return &scoring{
		job:           job,
		params:        params,
		in:            model.Inputs{Frames: d, Latents: latents, Pool: pool, Parts: p.parts},
		generated:     generated,
		paper:         metrics.NewPaper(d),
		figures:       metrics.Figures{},
		reconstructed: map[string]linalg.Matrix{},
	}, nil
}

func (s *scoring) save() error {
	// The analysis is not indented, because its histograms would then take five times the room.
	analysis, err := json.Marshal(s.analysis)
	if err != nil {
		return step.Permanent(err)
	}
	if err := os.WriteFile(s.job.Path(analysisFile), analysis, 0o666); err != nil {
		return err
	}
	return s.job.SetMetrics(s.figures)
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

// scoreParts scores what the encoder's head and the decoder make of held-out frames.
func (s *scoring) scoreParts(ctx context.Context) error {
	withoutLatents := model.Inputs{Frames: s.in.Frames}
	if err := s.scorePart(ctx, "encoder", metrics.Encoder, withoutLatents); err != nil {
		return err
	}
	return s.scorePart(ctx, "decoder", metrics.Decoder, s.in)
}

// scorePart does nothing if the stage lacks the input.
func (s *scoring) scorePart(ctx context.Context, input, prefix string, in model.Inputs) error {
	weights, err := openWeights(s.job, input)
	if err != nil {
		return err
	}
	if weights == nil {
		return nil
	}
	reconstruction, err := reconstruct(ctx, s.job.Device(), weights, in)
	if err != nil {
		return err
	}
	figures, err := s.paper.Reconstruction(ctx, reconstruction)
	if err != nil {
		return err
	}
	s.figures.Add(prefix, figures)
	// Every part gets the same frames, so those are scored only once.
	if len(s.reconstructed) == 0 {
		original, err := s.paper.Structures(ctx, reconstruction.Want)
		if err != nil {
			return err
		}
		s.figures.Add(metrics.Original, original)
	}
	s.reconstructed[prefix] = reconstruction.Got
	return nil
}

func (s *scoring) scoreEnsemble(ctx context.Context) error {
	overall, portrait, err := metrics.Portray(ctx, s.in.Frames, s.generated, s.reconstructed[metrics.Decoder])
	if err != nil {
		return err
	}
	s.analysis.Portrait = portrait
	s.figures.Add("", overall)

	heldOut, err := metrics.ScoreHeldOut(ctx, s.in.Frames, s.generated)
	if err != nil {
		return err
	}
	s.figures.Add("", heldOut)

	asInPaper, err := s.paper.Ensembles(ctx, s.generated)
	if err != nil {
		return err
	}
	s.figures.Add("", asInPaper)
	return nil
}

// projectLatents compares MD's latents with the generated ones, if the stage was given MD's.
func (s *scoring) projectLatents(context.Context) error {
	if s.in.Latents == nil {
		return nil
	}
	generated, err := openLatents(s.job, ensembleInput.Name)
	if err != nil {
		return err
	}
	pool, err := model.Read[model.Shaped](s.in.Pool)
	if err != nil {
		return err
	}
	sections := []string{model.WholeLatent}
	if pool.Latent.Backbone.Size() > 0 {
		sections = []string{model.BackboneSection, model.SideChainSection}
	}
	for _, section := range sections {
		offset, shape := pool.Latent.Section(section)
		projection, err := metrics.Project(section, offset, shape.Size(), s.in.Latents, generated)
		if err != nil {
			return err
		}
		s.analysis.Latents = append(s.analysis.Latents, projection)
	}
	return nil
}
