package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/zarr"
)

type sampleParams struct {
	Samples int   `json:"samples" min:"1" max:"1000000000" doc:"structures to generate"`
	Seed    int64 `json:"seed" doc:"seed of the structures"`
}

// CheckInputs makes sure that the denoisers give just the latent that the decoder was trained on.
func (sampleParams) CheckInputs(inputs map[string]*step.Planned) error {
	var parts []string
	for _, name := range []string{"diffusion", "side_diffusion"} {
		if inputs[name] != nil {
			parts = append(parts, cmp.Or(paramsOf[model.DDPM](inputs[name]).Part, model.WholeLatent))
		}
	}
	if !slices.Equal(parts, []string{model.WholeLatent}) && !slices.Equal(parts, []string{model.BackbonePart, model.SideChainPart}) {
		return fmt.Errorf("its denoisers model the parts %v of the latent; give diffusion with part all and no side_diffusion, "+
			"or diffusion with part backbone and side_diffusion with part side_chain", parts)
	}
	if first := untuned(inputs["decoder"]); first.Step == backboneStep {
		return fmt.Errorf("%s places only the backbone; give a side-chain-decoder as the decoder", first.Label)
	}
	return oneLineage{}.CheckInputs(inputs)
}

func init() {
	register(step.Define(step.Info{
		Name: "relax", Version: 2, Inputs: []step.Input{framesInput}, Makes: []string{kindLimits},
		Doc: "Measures the limits of local geometry that generated structures are relaxed into.",
	}, model.Relax{Rounds: 2, Sweeps: 10, Torsions: 0.3, Vibration: 0.03}, runRelax))

	register(step.Define(step.Info{
		Name: "sample", Version: 3, Makes: []string{kindEnsemble}, Accelerated: true,
		Inputs: []step.Input{
			framesInput, {Name: "decoder", Kind: kindDecoder}, {Name: "diffusion", Kind: kindDenoiser},
			{Name: "side_diffusion", Kind: kindDenoiser, Optional: true}, {Name: "relax", Kind: kindLimits, Optional: true},
		},
		Doc: "Joins the trained parts into one model file, and generates an ensemble from it.",
	}, sampleParams{1000, 1}, runSample))
}

func runRelax(_ context.Context, job *step.Job, p model.Relax) error {
	in := inputs{job: job}
	d := in.frames()
	if in.err != nil {
		return in.err
	}
	weights, err := p.Fit(d)
	if err != nil {
		return err
	}
	return weights.Save(job.Path(weightsFile))
}

func runSample(ctx context.Context, job *step.Job, p sampleParams) error {
	in := inputs{job: job}
	d, decoder, relax := in.frames(), in.weights("decoder"), in.weights("relax")
	denoiser, sideDenoiser := in.weights("diffusion"), in.weights("side_diffusion")
	if in.err != nil {
		return in.err
	}
	bundle, err := model.Bundle(d.Protein, decoder, denoiser, sideDenoiser, relax)
	if err != nil {
		return step.Permanent(err)
	}
	if err := bundle.Save(job.Path(modelFile)); err != nil {
		return err
	}
	if err := md.WriteFile(job.Path(md.TopologyFile), d.Protein, d.Reference); err != nil {
		return err
	}
	generator, err := model.NewGenerator(job.Device(), bundle)
	if err != nil {
		return step.Permanent(err)
	}
	defer generator.Close()
	return writeSamples(ctx, job, generator, p)
}

func writeSamples(ctx context.Context, job *step.Job, generator *model.Generator, p sampleParams) error {
	ensemble, err := md.Create(job.Path(ensembleFile), generator.Protein, p.Samples)
	if err != nil {
		return err
	}
	defer ensemble.Close()
	latents, err := zarr.Create(job.Path(latentsArray), "sample", zarr.Axis{Name: "latent", Size: generator.LatentSize()})
	if err != nil {
		return err
	}
	defer latents.Close()
	generator.Progress = func(samples float64) { job.Progress(samples, p.Samples) }
	if err := generator.Generate(ctx, p.Seed, 0, p.Samples, func(s model.Sample) error {
		if err := latents.Append(s.Latent); err != nil {
			return err
		}
		return ensemble.Write(s.Structure)
	}); err != nil {
		return err
	}
	if err := latents.Finish(md.Layout{Format: md.FormatVersion}); err != nil {
		return err
	}
	return ensemble.Commit()
}
