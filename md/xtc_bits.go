package md

import (
	"encoding/binary"
	"math/bits"
)

// xtcRanges are the sizes that the XTC format allows for the steps between nearby atoms. Three steps
// of size xtcRanges[n] pack into n bits. The odd values (5060, 524287, 8388607) are the format's own.
var xtcRanges = [...]uint32{
	0, 0, 0, 0, 0, 0, 0, 0, 0, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 80, 101, 128, 161, 203, 256, 322, 406, 512, 645,
	812, 1024, 1290, 1625, 2048, 2580, 3250, 4096, 5060, 6501, 8192, 10321, 13003, 16384, 20642, 26007, 32768, 41285,
	52015, 65536, 82570, 104031, 131072, 165140, 208063, 262144, 330280, 416127, 524287, 660561, 832255, 1048576,
	1321122, 1664510, 2097152, 2642245, 3329021, 4194304, 5284491, 6658042, 8388607, 10568983, 13316085, 16777216,
}

const xtcFirstRange = 9

// triple is a position or a step, in units of the file's precision.
type triple [3]int32

// packing says how a triple is stored: as one mixed-radix number of the given width in bits or,
// if the width is 0, as three plain numbers.
type packing struct {
	sizes [3]uint32
	width int
}

func positionPacking(low, high triple) (p packing) {
	for i := range 3 {
		p.sizes[i] = uint32(high[i]-low[i]) + 1
	}
	if p.sizes[0]|p.sizes[1]|p.sizes[2] <= 0xffffff {
		upper, lower := bits.Mul64(uint64(p.sizes[0])*uint64(p.sizes[1]), uint64(p.sizes[2]))
		if p.width = bits.Len64(lower); upper > 0 {
			p.width = 64 + bits.Len64(upper)
		}
	}
	return p
}

func stepPacking(index int) packing {
	size := xtcRanges[index]
	return packing{[3]uint32{size, size, size}, index}
}

// bitReader reads bits from the high end of each byte.
type bitReader struct {
	data []byte // with bitSlack bytes to spare, so that reads need no check of their own
	at   int
}

// bitSlack covers the most that one atom and its run of steps can take, and a full word after.
const bitSlack = 128

// read returns the next n bits, for n up to 57.
func (r *bitReader) read(n int) uint64 {
	word := binary.BigEndian.Uint64(r.data[r.at>>3:]) << (r.at & 7)
	r.at += n
	return word >> 1 >> ((63 - n) & 63)
}

// number reads n bits, for n up to 56, that hold a number with its lowest byte first.
func (r *bitReader) number(n int) uint64 {
	raw, whole, rest := r.read(n), n&^7&63, n&7
	return bits.ReverseBytes64(raw>>rest)>>1>>(63-whole) | (raw&(1<<rest-1))<<whole
}

func (r *bitReader) triple(p *packing) (x, y, z int32) {
	var rest, last uint64
	switch {
	case p.width == 0:
		x, y = int32(r.read(bits.Len32(p.sizes[0]))), int32(r.read(bits.Len32(p.sizes[1])))
		return x, y, int32(r.read(bits.Len32(p.sizes[2])))
	case p.width <= 32:
		n := uint32(r.number(p.width))
		upper := n / p.sizes[2]
		return int32(upper / p.sizes[1]), int32(upper % p.sizes[1]), int32(n % p.sizes[2])
	case p.width <= 56:
		n := r.number(p.width)
		rest, last = n/uint64(p.sizes[2]), n%uint64(p.sizes[2])
	default:
		low, high := r.number(32), r.number(p.width-32)
		rest, last = bits.Div64(high>>32%uint64(p.sizes[2]), high<<32|low, uint64(p.sizes[2]))
	}
	return int32(rest / uint64(p.sizes[1])), int32(rest % uint64(p.sizes[1])), int32(last)
}

// bitWriter is the inverse of bitReader.
type bitWriter struct {
	data    []byte
	pending uint64
	held    int
}

func (w *bitWriter) write(value uint64, n int) {
	w.pending = w.pending<<n | value&(1<<n-1)
	for w.held += n; w.held >= 8; w.held -= 8 {
		w.data = append(w.data, byte(w.pending>>(w.held-8)))
	}
}

func (w *bitWriter) triple(t, origin triple, p *packing) {
	var v [3]uint64
	for i := range 3 {
		v[i] = uint64(uint32(t[i] - origin[i]))
		if p.width == 0 {
			w.write(v[i], bits.Len32(p.sizes[i]))
		}
	}
	high, low := bits.Mul64(v[0]*uint64(p.sizes[1])+v[1], uint64(p.sizes[2]))
	low, carry := bits.Add64(low, v[2], 0)
	high += carry
	for left := p.width; left > 0; left -= 8 {
		w.write(low, min(left, 8))
		low, high = low>>8|high<<56, high>>8
	}
}

func (w *bitWriter) finish() []byte {
	w.write(0, -w.held&7)
	return w.data
}
