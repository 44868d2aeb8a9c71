package trajectories

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// The variables of Amber's convention that are read.
const (
	amberCoordinates = "coordinates"
	amberLengths     = "cell_lengths"
	amberAngles      = "cell_angles"
)

var amberVariables = []string{amberCoordinates, amberLengths, amberAngles}

// netCDFDecoder reads records until the file ends, whatever the header counts. That takes in all
// that a simulation under way has written.
type netCDFDecoder struct {
	in     *bufio.Reader
	buffer bytes.Buffer
	header *netCDFHeader
}

// NewNetCDFDecoder reads the frames of an Amber trajectory.
func NewNetCDFDecoder(in *bufio.Reader) (codec.Decoder, error) {
	wanted := func(name string) bool { return slices.Contains(amberVariables, name) }
	header, err := readNetCDFHeader(in, wanted)
	if err != nil {
		return nil, codec.InHeader(err)
	}
	if err := checkAmberHeader(header); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, in, header.recordStart-header.bytes); err != nil {
		return nil, codec.InHeader(err)
	}
	return &netCDFDecoder{in: in, header: header}, nil
}

func checkAmberHeader(h *netCDFHeader) error {
	xyz := h.variables[amberCoordinates]
	if xyz == nil || !xyz.hasPointsInEachFrame() {
		return errors.New("has no frames of coordinates; " +
			"give a trajectory, not a restart or velocity file")
	}
	for _, name := range amberVariables {
		if err := checkAmberVariable(h, name); err != nil {
			return err
		}
	}
	if err := codec.CheckAtomCount(int(xyz.shape[0])); err != nil {
		return errors.Join(err, errNetCDFDamaged)
	}
	if h.recordStart < h.bytes {
		return errNetCDFDamaged
	}
	return nil
}

func (v *netCDFVariable) hasPointsInEachFrame() bool {
	return v.perFrame && len(v.shape) == 2 && v.shape[1] == 3
}

// checkAmberVariable lets a variable be absent, as those of the cell may be.
func checkAmberVariable(h *netCDFHeader, name string) error {
	v := h.variables[name]
	if v == nil {
		return nil
	}
	rightShape := name == amberCoordinates || slices.Equal(v.shape, []int64{3})
	inRecord := v.perFrame && v.start+v.bytes <= h.recordStart+h.recordBytes
	readable := v.kind.isReal() && rightShape && inRecord
	if !readable {
		return errNetCDFDamaged
	}
	inAngstrom := v.units == "" || strings.HasPrefix(strings.ToLower(v.units), "angstrom")
	if name != amberAngles && !inAngstrom {
		return fmt.Errorf("its %s are in %q, and Amber's convention has ångström; export it again",
			name, v.units)
	}
	return nil
}

func (d *netCDFDecoder) ClaimedFrames() int { return int(d.header.frames) }

func (d *netCDFDecoder) Next(f *codec.Frame) error {
	if atEnd(d.in) {
		return io.EOF
	}
	record, err := readBytes(d.in, &d.buffer, d.header.recordBytes)
	if err != nil {
		return err
	}
	xyz := d.header.variables[amberCoordinates]
	d.valuesIn(record, xyz).fill(f, xyz.scale)
	f.Cell = d.cellIn(record)
	return nil
}

func (d *netCDFDecoder) cellIn(record []byte) periodic.Cell {
	lengths := d.header.variables[amberLengths]
	angles := d.header.variables[amberAngles]
	if lengths == nil || angles == nil {
		return periodic.Cell{}
	}
	var parameters [6]float64
	for i := range 3 {
		parameters[i] = lengths.scale * d.valuesIn(record, lengths).at(i)
		parameters[3+i] = angles.scale * d.valuesIn(record, angles).at(i)
	}
	return periodic.CellOf(parameters)
}

func (d *netCDFDecoder) valuesIn(record []byte, v *netCDFVariable) reals {
	start := v.start - d.header.recordStart
	return bigEndianReals(record[start:start+v.bytes], v.kind.width())
}
