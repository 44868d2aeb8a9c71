package trajectories

import (
	"encoding/binary"
	"math/bits"
)

// triple is a position, or a delta from one atom to the next, in units of the file's precision.
type triple [3]int32

// packing says how a triple is stored. Each of its numbers is below its size. Together they make
// one mixed-radix number of the given width in bits or, if the width is 0, three plain numbers.
type packing struct {
	sizes [3]uint32
	width int
}

// positionPacking returns the packing of the positions in a box, counted from its low corner.
func positionPacking(low, high triple) packing {
	const largestMixed = 1<<24 - 1
	var p packing
	for i := range p.sizes {
		p.sizes[i] = uint32(high[i]-low[i]) + 1
	}
	if max(p.sizes[0], p.sizes[1], p.sizes[2]) > largestMixed {
		return p
	}
	upper, lower := bits.Mul64(uint64(p.sizes[0])*uint64(p.sizes[1]), uint64(p.sizes[2]))
	p.width = bits.Len64(lower)
	if upper > 0 {
		p.width = 64 + bits.Len64(upper)
	}
	return p
}

// deltaSizes has the sizes that the XTC format allows for deltas. Three numbers below deltaSizes[n]
// pack into n bits. The odd values (5060, 524287, 8388607) are the format's own.
var deltaSizes = [...]uint32{
	0, 0, 0, 0, 0, 0, 0, 0, 0, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 80, 101, 128, 161, 203, 256,
	322, 406, 512, 645, 812, 1024, 1290, 1625, 2048, 2580, 3250, 4096, 5060, 6501, 8192, 10321,
	13003, 16384, 20642, 26007, 32768, 41285, 52015, 65536, 82570, 104031, 131072, 165140, 208063,
	262144, 330280, 416127, 524287, 660561, 832255, 1048576, 1321122, 1664510, 2097152, 2642245,
	3329021, 4194304, 5284491, 6658042, 8388607, 10568983, 13316085, 16777216,
}

// isDeltaWidth reports whether the format has a size for deltas of so many bits.
func isDeltaWidth(width int) bool {
	const narrowest = 9
	return width >= narrowest && width < len(deltaSizes)
}

func deltaPacking(width int) packing {
	size := deltaSizes[width]
	return packing{sizes: [3]uint32{size, size, size}, width: width}
}

// bitReader reads bits from the high end of each byte.
type bitReader struct {
	data []byte // with bitSlack bytes to spare, so that reads need no check of their own
	at   int    // in bits
}

// bitSlack covers the most that one group of atoms can take, and a full word after it.
const bitSlack = 128

// read returns the next n bits, for n up to 57.
func (r *bitReader) read(n int) uint64 {
	word := binary.BigEndian.Uint64(r.data[r.at>>3:]) << (r.at & 7)
	r.at += n
	// This is word >> (64 - n). Two shifts that are known to be under 64 compile to no branch.
	return word >> 1 >> ((63 - n) & 63)
}

// number reads n bits, for n up to 56, that hold a number with its lowest byte first. The bits that
// make no whole byte come last, and are the number's highest.
func (r *bitReader) number(n int) uint64 {
	raw := r.read(n)
	whole, rest := n&0b111000, n&0b111 // the bits in whole bytes, and those left over
	return bits.ReverseBytes64(raw>>rest)>>1>>(63-whole) | (raw&(1<<rest-1))<<whole
}

// triple reads three numbers. It uses the narrowest division that fits, since dividing is most of
// the work of reading an XTC file.
func (r *bitReader) triple(p *packing) (x, y, z int32) {
	var xy, last uint64
	switch {
	case p.width == 0:
		x = int32(r.read(bits.Len32(p.sizes[0])))
		y = int32(r.read(bits.Len32(p.sizes[1])))
		z = int32(r.read(bits.Len32(p.sizes[2])))
		return x, y, z
	case p.width <= 32:
		xyz := uint32(r.number(p.width))
		xy := xyz / p.sizes[2]
		return int32(xy / p.sizes[1]), int32(xy % p.sizes[1]), int32(xyz % p.sizes[2])
	case p.width <= 56:
		xyz := r.number(p.width)
		xy = xyz / uint64(p.sizes[2])
		last = xyz % uint64(p.sizes[2])
	default:
		low := r.number(32)
		high := r.number(p.width - 32)
		size := uint64(p.sizes[2])
		// Only a damaged number needs the remainder, without which Div64 would panic.
		upperWord := (high >> 32) % size
		xy, last = bits.Div64(upperWord, high<<32|low, size)
	}
	return int32(xy / uint64(p.sizes[1])), int32(xy % uint64(p.sizes[1])), int32(last)
}

// bitWriter is the inverse of bitReader.
type bitWriter struct {
	data    []byte
	pending uint64 // its lowest bits are those that do not yet fill a byte
	held    int    // how many those are
}

// write appends the lowest n bits of a value.
func (w *bitWriter) write(value uint64, n int) {
	w.pending = w.pending<<n | value&(1<<n-1)
	w.held += n
	for w.held >= 8 {
		w.held -= 8
		w.data = append(w.data, byte(w.pending>>w.held))
	}
}

// triple appends a triple, counted from an origin.
func (w *bitWriter) triple(t, origin triple, p *packing) {
	var offsets [3]uint64
	for i := range offsets {
		offsets[i] = uint64(uint32(t[i] - origin[i]))
	}
	if p.width == 0 {
		for i, offset := range offsets {
			w.write(offset, bits.Len32(p.sizes[i]))
		}
		return
	}
	// The mixed-radix number can take more than 64 bits, so it has two words.
	xy := offsets[0]*uint64(p.sizes[1]) + offsets[1]
	high, low := bits.Mul64(xy, uint64(p.sizes[2]))
	low, carry := bits.Add64(low, offsets[2], 0)
	high += carry
	for left := p.width; left > 0; left -= 8 {
		w.write(low, min(left, 8))
		low = low>>8 | high<<56
		high >>= 8
	}
}

// finish fills up the last byte, and returns all.
func (w *bitWriter) finish() []byte {
	if w.held > 0 {
		w.write(0, 8-w.held)
	}
	return w.data
}
