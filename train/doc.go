// Package train is the one training loop, with the weights, checkpoints and devices around it.
//
// A [Task] says how to make a batch and its loss. [Run] does the rest: the order of batches, Adam, a
// held-out loss, checkpoints and resuming. Batches and noise derive from the seed and the number of the
// training step alone, so on one kind of CPU a resumed training ends bit for bit like an unbroken one.
package train
