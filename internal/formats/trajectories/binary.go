// Package trajectories has the codecs of the formats that hold coordinates and no names: XTC, TRR,
// DCD, Amber's NetCDF, and the JSON of the LD-FPG authors' scripts.
package trajectories

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// readBytes reads n bytes into a buffer, and returns them. The buffer grows only as far as the file
// really goes, so a damaged length cannot use up the memory.
func readBytes(in io.Reader, buffer *bytes.Buffer, n int64) ([]byte, error) {
	buffer.Reset()
	if _, err := io.CopyN(buffer, in, n); err != nil {
		return nil, codec.InFrame(err)
	}
	return buffer.Bytes(), nil
}

// atEnd reports whether no byte is left. Any other error is left to the next read.
func atEnd(in *bufio.Reader) bool {
	_, err := in.Peek(1)
	return errors.Is(err, io.EOF)
}

// padded rounds a length up to whole words of four bytes.
func padded(n int64) int64 { return (n + 3) &^ 3 }

// reals is an array of floating-point numbers as a file has it.
type reals struct {
	data  []byte
	order binary.ByteOrder
	width int // 4 or 8
}

func bigEndianReals(data []byte, width int64) reals {
	return reals{data: data, order: binary.BigEndian, width: int(width)}
}

func (r reals) count() int { return len(r.data) / r.width }

func (r reals) at(i int) float64 {
	if r.width == 4 {
		return float64(math.Float32frombits(r.order.Uint32(r.data[4*i:])))
	}
	return math.Float64frombits(r.order.Uint64(r.data[8*i:]))
}

// fill makes the numbers, times a scale, the coordinates of a frame.
func (r reals) fill(f *codec.Frame, scale float64) {
	codec.Resize(f, r.count()/3)
	for i := range f.XYZ {
		f.XYZ[i] = float32(scale * r.at(i))
	}
}
