// Package model says what the parts of a model are, and joins them into a generator of structures.
//
// The [Encoder] gives every atom of a frame an embedding, and a [Pool] turns those into the frame's
// latent. A [Denoiser] draws new latents, a [Decoder] turns each into a structure, and a [Refiner]
// mends that structure. A model file is a [Bundle] of the last three, and a [Generator] samples it.
//
// Each [Part] is stored with its kind and its settings. A [Registry] finds the code for a kind again.
// A step adds its part to its program's registry by listing it in step.Info.Provides, as the built-in
// steps do.
//
// In shapes, B is the batch, A the atoms, R the residues and D the length of a frame's latent.
package model

// The files that the stages of a model pass on to each other.
const (
	// WeightsFile holds one part's weights.
	WeightsFile = "weights.safetensors"
	// LatentsArray holds the latent of each frame, or of each sample.
	LatentsArray = "latents.zarr"
	// BundleFile holds a whole model.
	BundleFile = "model.safetensors"
)
