package trajectories

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"strings"
)

// netCDFType is the type of a variable or an attribute.
type netCDFType int64

const (
	netCDFFloat  netCDFType = 5
	netCDFDouble netCDFType = 6
)

// netCDFWidths has the bytes of one value of each type. There is no type 0.
var netCDFWidths = []int64{0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8}

func (t netCDFType) width() int64 { return netCDFWidths[t] }
func (t netCDFType) isReal() bool { return t == netCDFFloat || t == netCDFDouble }

// Sizes beyond these mean that the header is damaged.
const (
	netCDFLargestFrame = 1 << 36
	netCDFLargestField = 1 << 24
)

var errNetCDFDamaged = errors.New("its NetCDF header is damaged; copy or export the file again")

// netCDFHeader describes a classic NetCDF file. After the header and the variables of fixed size,
// the file has one record for each frame, with that frame's values of all other variables.
type netCDFHeader struct {
	bytes       int64 // of the header itself
	frames      int64
	variables   map[string]*netCDFVariable
	recordStart int64 // the offset of the first record
	recordBytes int64
}

type netCDFVariable struct {
	netCDFAttributes
	kind     netCDFType
	perFrame bool
	shape    []int64 // in one frame
	bytes    int64   // in one frame
	start    int64   // the offset in the file of its first value
}

// netCDFAttributes are those attributes of a variable that change its meaning.
type netCDFAttributes struct {
	scale float64
	units string
}

// netCDFParser reads the fields of a header, one after another.
type netCDFParser struct {
	in          *bufio.Reader
	buffer      bytes.Buffer
	header      netCDFHeader
	countBytes  int64
	offsetBytes int64
	dimensions  []int64 // their lengths; 0 stands for the frames
}

// readNetCDFHeader keeps the variables for whose names wanted holds.
func readNetCDFHeader(in *bufio.Reader, wanted func(name string) bool) (*netCDFHeader, error) {
	p := &netCDFParser{in: in}
	p.header.variables = map[string]*netCDFVariable{}
	p.header.recordStart = math.MaxInt64
	if err := p.readSignature(); err != nil {
		return nil, err
	}
	frames, err := p.count()
	if err != nil {
		return nil, err
	}
	p.header.frames = frames
	if err := p.list(p.readDimension); err != nil {
		return nil, err
	}
	if _, err := p.readAttributes(); err != nil { // those of the whole file
		return nil, err
	}
	err = p.list(func(name string) error {
		variable, err := p.readVariable()
		if err != nil {
			return err
		}
		if wanted(name) {
			p.header.variables[name] = variable
		}
		return p.header.addToRecord(variable)
	})
	if err != nil {
		return nil, err
	}
	return &p.header, nil
}

// readSignature learns the version, which sets the widths of counts and offsets.
func (p *netCDFParser) readSignature() error {
	// A file that is too short for this is refused below, for lack of a signature.
	signature, _ := p.field(4)
	switch string(signature) {
	case "CDF\x01":
		p.countBytes = 4
		p.offsetBytes = 4
	case "CDF\x02":
		p.countBytes = 4
		p.offsetBytes = 8
	case "CDF\x05":
		p.countBytes = 8
		p.offsetBytes = 8
	case "\x89HDF":
		return errors.New("is NetCDF-4, which is outside Amber's convention; " +
			"convert it with 'nccopy -k 64-bit-offset'")
	default:
		return errors.New("does not start as a NetCDF file does; " +
			"it is damaged or in another format than its name says")
	}
	return nil
}

func (p *netCDFParser) readDimension(string) error {
	length, err := p.count()
	if err != nil {
		return err
	}
	p.dimensions = append(p.dimensions, length)
	return nil
}

func (p *netCDFParser) readAttributes() (netCDFAttributes, error) {
	attributes := netCDFAttributes{scale: 1}
	err := p.list(func(name string) error {
		kind, err := p.kind()
		if err != nil {
			return err
		}
		value, err := p.array(kind.width())
		if err != nil {
			return err
		}
		hasNumber := kind.isReal() && len(value) > 0
		switch {
		case name == "units":
			attributes.units = strings.TrimRight(string(value), "\x00")
		case name == "scale_factor" && hasNumber:
			attributes.scale = bigEndianReals(value, kind.width()).at(0)
		}
		return nil
	})
	return attributes, err
}

func (p *netCDFParser) readVariable() (*netCDFVariable, error) {
	v := &netCDFVariable{}
	values, err := p.readShape(v)
	if err != nil {
		return nil, err
	}
	v.netCDFAttributes, err = p.readAttributes()
	if err != nil {
		return nil, err
	}
	v.kind, err = p.kind()
	if err != nil {
		return nil, err
	}
	// The stored size overflows in large files, so it is worked out from the shape.
	if _, err := p.count(); err != nil {
		return nil, err
	}
	v.bytes = values * v.kind.width()
	v.start, err = p.integer(p.offsetBytes)
	if err != nil {
		return nil, err
	}
	return v, nil
}

// readShape sets a variable's shape, and returns how many values it has in one frame.
func (p *netCDFParser) readShape(v *netCDFVariable) (values int64, err error) {
	axes, err := p.count()
	if err != nil {
		return 0, err
	}
	values = 1
	for range axes {
		dimension, err := p.count()
		if err != nil {
			return 0, err
		}
		if dimension < 0 || dimension >= int64(len(p.dimensions)) {
			return 0, errNetCDFDamaged
		}
		length := p.dimensions[dimension]
		if length == 0 {
			v.perFrame = true
			continue
		}
		if length < 0 || length >= netCDFLargestFrame/values {
			return 0, errNetCDFDamaged
		}
		v.shape = append(v.shape, length)
		values *= length
	}
	return values, nil
}

// addToRecord makes room in the record for a variable that has values in each frame.
func (h *netCDFHeader) addToRecord(v *netCDFVariable) error {
	if !v.perFrame {
		return nil
	}
	startsInFile := v.start >= 0 && v.start < netCDFLargestFrame
	if !startsInFile || h.recordBytes >= netCDFLargestFrame {
		return errNetCDFDamaged
	}
	h.recordStart = min(h.recordStart, v.start)
	h.recordBytes += padded(v.bytes)
	return nil
}

// list reads a list of dimensions, attributes or variables. It reads the name of each, and calls
// readItem for the rest.
func (p *netCDFParser) list(readItem func(name string) error) error {
	if _, err := p.field(4); err != nil { // a tag that says which list it is
		return err
	}
	items, err := p.count()
	if err != nil {
		return err
	}
	for range items {
		name, err := p.array(1)
		if err != nil {
			return err
		}
		if err := readItem(string(name)); err != nil {
			return err
		}
	}
	return nil
}

// array reads a count, and then so many values of a given width.
func (p *netCDFParser) array(width int64) ([]byte, error) {
	count, err := p.count()
	if err != nil {
		return nil, err
	}
	return p.field(count * width)
}

func (p *netCDFParser) kind() (netCDFType, error) {
	kind, err := p.integer(4)
	if err != nil {
		return 0, err
	}
	if kind < 1 || kind >= int64(len(netCDFWidths)) {
		return 0, errNetCDFDamaged
	}
	return netCDFType(kind), nil
}

func (p *netCDFParser) count() (int64, error) { return p.integer(p.countBytes) }

// integer reads a big-endian number of so many bytes.
func (p *netCDFParser) integer(width int64) (int64, error) {
	data, err := p.field(width)
	if err != nil {
		return 0, err
	}
	var n int64
	for _, b := range data {
		n = n<<8 | int64(b)
	}
	return n, nil
}

// field reads n bytes, and the padding after them. They are valid until the next read.
func (p *netCDFParser) field(n int64) ([]byte, error) {
	if n < 0 || n > netCDFLargestField {
		return nil, errNetCDFDamaged
	}
	data, err := readBytes(p.in, &p.buffer, padded(n))
	if err != nil {
		return nil, err
	}
	p.header.bytes += padded(n)
	return data[:n], nil
}
