package md

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// netCDF's types, and the bytes of each.
const netCDFText, netCDFFloat, netCDFDouble = 2, 5, 6

var netCDFWidths = []int64{0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8}

const netCDFLargest = 1 << 36 // more bytes than any frame has

var errNetCDFDamaged = errors.New("its NetCDF header is damaged; copy or export the file again")

type netCDFVariable struct {
	kind, begin int64
	perFrame    bool
	shape       []int64 // of one frame
	bytes       int64
	scale       float64
	units       string
}

// netCDFDecoder reads Amber's trajectories as a stream of records. Going by the file's length and not by
// the header's count takes in what a running simulation has written.
type netCDFDecoder struct {
	in           *source
	buffer       bytes.Buffer
	version      byte
	at           int64
	err          error // the header's first fault
	frames       int64
	variables    map[string]*netCDFVariable
	start, bytes int64 // of the first record
}

func newNetCDFDecoder(in *source) (decoder, error) {
	d := &netCDFDecoder{in: in, variables: map[string]*netCDFVariable{}, start: math.MaxInt64}
	signature := string(d.read(4))
	if signature == "\x89HDF" {
		return nil, errors.New("is NetCDF-4, which is outside Amber's convention; convert it with 'nccopy -k 64-bit-offset'")
	}
	if !slices.Contains([]string{"CDF\x01", "CDF\x02", "CDF\x05"}, signature) {
		return nil, errors.New("does not start as a NetCDF file does; it is damaged or in another format than its name says")
	}
	d.version = signature[3]
	if d.readHeader(); d.err != nil {
		return nil, inHeader(d.err)
	}
	xyz := d.variables["coordinates"]
	if xyz == nil || !xyz.perFrame || len(xyz.shape) != 2 || xyz.shape[1] != 3 {
		return nil, errors.New("has no frames of coordinates; give a trajectory, not a restart or velocity file")
	}
	for name, v := range d.variables {
		if v.kind != netCDFFloat && v.kind != netCDFDouble || v != xyz && !slices.Equal(v.shape, []int64{3}) || !v.perFrame || v.begin+v.bytes > d.start+d.bytes {
			return nil, errNetCDFDamaged
		}
		if unit := strings.ToLower(v.units); name != "cell_angles" && unit != "" && !strings.HasPrefix(unit, "angstrom") {
			return nil, fmt.Errorf("its %s are in %q, and Amber's convention has ångström; export it again", name, v.units)
		}
	}
	if err := checkAtomCount(int(xyz.shape[0])); err != nil || d.start < d.at {
		return nil, errors.Join(err, errNetCDFDamaged)
	}
	_, err := io.CopyN(io.Discard, in, d.start-d.at)
	return d, inHeader(err)
}

// read returns the header's next n bytes, which are padded to four.
func (d *netCDFDecoder) read(n int64) (data []byte) {
	if d.err == nil && (n < 0 || n > 1<<24) {
		d.err = errNetCDFDamaged
	}
	if d.err == nil {
		data, d.err = take(d.in, &d.buffer, padded(n))
		d.at += padded(n)
	}
	if d.err != nil {
		return nil
	}
	return data[:n]
}

func (d *netCDFDecoder) number(wide bool) (n int64) {
	width := int64(4)
	if wide {
		width = 8
	}
	for _, b := range d.read(width) {
		n = n<<8 | int64(b)
	}
	return n
}

func (d *netCDFDecoder) count() int64 { return d.number(d.version == 5) }

func (d *netCDFDecoder) check(sound bool) bool {
	if !sound && d.err == nil {
		d.err = errNetCDFDamaged
	}
	return d.err == nil
}

// list calls item with the name of each dimension, attribute or variable.
func (d *netCDFDecoder) list(item func(name string)) {
	d.read(4)
	for n := d.count(); n > 0 && d.err == nil; n-- {
		item(string(d.read(d.count())))
	}
}

func (d *netCDFDecoder) kind() int64 {
	if kind := d.number(false); d.check(kind > 0 && kind < int64(len(netCDFWidths))) {
		return kind
	}
	return netCDFText
}

func (d *netCDFDecoder) readAttributes(v *netCDFVariable) {
	d.list(func(name string) {
		kind := d.kind()
		switch value := d.read(d.count() * netCDFWidths[kind]); {
		case name == "units":
			v.units = strings.TrimRight(string(value), "\x00")
		case name == "scale_factor" && (kind == netCDFFloat || kind == netCDFDouble) && len(value) > 0:
			v.scale = reals{value, binary.BigEndian, int(netCDFWidths[kind])}.at(0)
		}
	})
}

func (d *netCDFDecoder) readHeader() {
	var dimensions []int64 // 0 stands for the frames
	d.frames = d.count()
	d.list(func(string) { dimensions = append(dimensions, d.count()) })
	d.readAttributes(&netCDFVariable{})
	d.list(func(name string) {
		v := &netCDFVariable{bytes: 1, scale: 1}
		for n := d.count(); n > 0 && d.err == nil; n-- {
			if id := d.count(); d.check(id >= 0 && id < int64(len(dimensions))) && dimensions[id] == 0 {
				v.perFrame = true
			} else if d.err == nil && d.check(dimensions[id] > 0 && dimensions[id] < netCDFLargest/v.bytes) {
				v.shape, v.bytes = append(v.shape, dimensions[id]), v.bytes*dimensions[id]
			}
		}
		d.readAttributes(v)
		v.kind = d.kind()
		d.count() // its size, which overflows in large files
		v.bytes, v.begin = v.bytes*netCDFWidths[v.kind], d.number(d.version > 1)
		if v.perFrame && d.check(v.begin >= 0 && v.begin < netCDFLargest && d.bytes < netCDFLargest) {
			d.start, d.bytes = min(d.start, v.begin), d.bytes+padded(v.bytes)
		}
		if name == "coordinates" || name == "cell_lengths" || name == "cell_angles" {
			d.variables[name] = v
		}
	})
}

func (d *netCDFDecoder) claimed() int { return int(d.frames) }

func (d *netCDFDecoder) next(f *Frame) error {
	if _, err := d.in.Peek(1); errors.Is(err, io.EOF) {
		return io.EOF
	}
	record, err := take(d.in, &d.buffer, d.bytes)
	if err != nil {
		return err
	}
	values := func(v *netCDFVariable) reals {
		return reals{record[v.begin-d.start:][:v.bytes], binary.BigEndian, int(netCDFWidths[v.kind])}
	}
	xyz, lengths, angles := d.variables["coordinates"], d.variables["cell_lengths"], d.variables["cell_angles"]
	values(xyz).fill(f, xyz.scale)
	if f.Cell = (Cell{}); lengths != nil && angles != nil {
		var p [6]float64
		for i := range 3 {
			p[i], p[3+i] = lengths.scale*values(lengths).at(i), angles.scale*values(angles).at(i)
		}
		f.Cell = cellOf(p)
	}
	return nil
}
