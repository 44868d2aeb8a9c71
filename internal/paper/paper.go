// Package paper holds the poolings, the decoders and the diffusion model of the LD-FPG paper.
//
// In shapes, B is the batch, A the atoms, R the residues and D the length of a frame's latent.
package paper
