package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/paper"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

type sampleParams struct {
	Samples int   `json:"samples" min:"1" max:"1000000000" doc:"structures to generate"`
	Seed    int64 `json:"seed" doc:"seed of the structures"`
}

// CheckInputs makes sure that the denoisers give just the latent that the decoder was trained on.
func (sampleParams) CheckInputs(inputs map[string]*step.Planned) error {
	var sections []string
	for _, name := range []string{"diffusion", "side_diffusion"} {
		if denoiser := inputs[name]; denoiser != nil {
			// A denoiser that lacks the DDPM's parameter models the whole latent.
			sections = append(sections, cmp.Or(paramsOf[paper.DDPM](denoiser).Section, model.WholeLatent))
		}
	}
	whole := slices.Equal(sections, []string{model.WholeLatent})
	inTwo := slices.Equal(sections, []string{model.BackboneSection, model.SideChainSection})
	if !whole && !inTwo {
		return fmt.Errorf("its denoisers model the parts %v of the latent; "+
			"give diffusion with part all and no side_diffusion, "+
			"or diffusion with part backbone and side_diffusion with part side_chain", sections)
	}
	if first := untuned(inputs["decoder"]); first.Step == backboneName {
		return fmt.Errorf("%s places only the backbone; give a side-chain-decoder as the decoder", first.Label)
	}
	return checkLineage(inputs)
}

func (p *program) sampleStep() *step.Step {
	return step.Define(step.Info{
		Name:    "sample",
		Version: 3,
		Doc:     "Joins the trained parts into one model file, and generates an ensemble from it.",
		Inputs: []step.Input{
			framesInput,
			{Name: "decoder", Kind: kindDecoder},
			{Name: "diffusion", Kind: kindDenoiser},
			{Name: "side_diffusion", Kind: kindDenoiser, Optional: true},
			{Name: "relax", Kind: kindLimits, Optional: true},
		},
		Makes:       []string{kindEnsemble},
		Accelerated: true,
	}, sampleParams{Samples: 1000, Seed: 1}, p.runSample)
}

func (p *program) runSample(ctx context.Context, job *step.Job, params sampleParams) error {
	bundle, err := openBundle(job)
	if err != nil {
		return err
	}
	file, err := bundle.Pack()
	if err != nil {
		return step.Permanent(err)
	}
	if err := file.Save(job.Path(model.BundleFile)); err != nil {
		return err
	}
	if err := md.WriteFile(job.Path(md.TopologyFile), bundle.Protein, bundle.Protein.Reference); err != nil {
		return err
	}
	generator, err := model.NewGenerator(job.Device(), p.parts, file)
	if err != nil {
		return step.Permanent(err)
	}
	defer generator.Close()
	return writeSamples(ctx, job, generator, params)
}

func openBundle(job *step.Job) (model.Bundle, error) {
	d, err := openFrames(job)
	if err != nil {
		return model.Bundle{}, err
	}
	bundle := model.Bundle{Protein: d.Protein}
	partsByInput := map[string]**train.Weights{
		"decoder":        &bundle.Decoder,
		"diffusion":      &bundle.Denoiser,
		"side_diffusion": &bundle.SideDenoiser,
		"relax":          &bundle.Relax,
	}
	for input, part := range partsByInput {
		*part, err = openWeights(job, input)
		if err != nil {
			return model.Bundle{}, err
		}
	}
	return bundle, nil
}

func writeSamples(ctx context.Context, job *step.Job, generator *model.Generator, params sampleParams) error {
	structures, err := md.Create(job.Path(ensembleFile), generator.Protein, params.Samples)
	if err != nil {
		return err
	}
	defer structures.Close()
	latentAxis := zarr.Axis{Name: "latent", Size: generator.LatentSize()}
	latents, err := zarr.Create(job.Path(model.LatentsArray), "sample", latentAxis)
	if err != nil {
		return err
	}
	defer latents.Close()
	generator.Progress = func(done float64) { job.Progress(done, params.Samples) }
	err = generator.Generate(ctx, params.Seed, 0, params.Samples, func(s model.Sample) error {
		if err := latents.Append(s.Latent); err != nil {
			return err
		}
		return structures.Write(s.Structure)
	})
	if err != nil {
		return err
	}
	if err := latents.Finish(md.Layout{Format: md.FormatVersion}); err != nil {
		return err
	}
	return structures.Commit()
}
