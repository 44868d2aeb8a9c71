package model

import "github.com/ldfpg/ldfpg/train"

// spotOf returns the number in [0, 1) that makes a sample's one discrete choice: its state, or its
// snapshot.
//
// This is van der Corput's sequence, in which digit d of the spot is bit d of the sample's number,
// under two of Owen's nested scramblings. One shuffles the samples' order and the other the spots.
// Two things follow:
//   - Each aligned run of 2^k samples has one spot in each of 2^k equal parts, so an ensemble gives
//     every choice very nearly its due.
//   - No two samples are positively correlated, in any measure of their choices. So every selection by
//     number, such as a stride, is at least as steady as independent draws.
func spotOf(seed int64, sample int) float64 {
	const digits = 32
	coin := func(purpose string, position int) int {
		return train.Random(seed, purpose, position).IntN(2)
	}
	spot := 1 // This leading digit tells prefixes of different lengths apart.
	for d := range digits {
		bit := sample >> d & 1
		higherBits := sample >> (d + 1)
		digit := bit ^ coin("order", higherBits*digits+d) ^ coin("spot", spot)
		spot = spot<<1 | digit
	}
	return float64(spot)/(1<<digits) - 1
}
