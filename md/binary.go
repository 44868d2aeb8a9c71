package md

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
)

// take reads n bytes into a buffer, which grows only as far as the file really goes.
func take(in io.Reader, buffer *bytes.Buffer, n int64) ([]byte, error) {
	buffer.Reset()
	_, err := io.CopyN(buffer, in, n)
	return buffer.Bytes(), within(err)
}

// reals is an array of floating-point numbers as a file has it.
type reals struct {
	data  []byte
	order binary.ByteOrder
	width int // 4 or 8
}

func (r reals) at(i int) float64 {
	if r.width == 4 {
		return float64(math.Float32frombits(r.order.Uint32(r.data[4*i:])))
	}
	return math.Float64frombits(r.order.Uint64(r.data[8*i:]))
}

// fill makes a frame of x, y, z triples.
func (r reals) fill(f *Frame, scale float64) {
	f.resize(len(r.data) / r.width / 3)
	for i := range f.XYZ {
		f.XYZ[i] = float32(scale * r.at(i))
	}
}

// padded rounds a length up to whole words of four bytes.
func padded(n int64) int64 { return (n + 3) &^ 3 }
