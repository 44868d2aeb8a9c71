package topologies

import (
	"errors"
	"io"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// record is what a PDB or mmCIF file has next.
type record int

const (
	atomRecord record = iota
	modelBoundary
	endOfFile
)

// listedAtom is the names in an atom's record.
type listedAtom struct {
	atom      codec.Atom
	residue   codec.Residue
	alternate bool // the record is one of several locations of the atom
}

// recordReader is the part of reading that differs between PDB and mmCIF.
type recordReader interface {
	// nextRecord moves to the next atom, or to the next place where a model may end.
	nextRecord() (record, error)
	// names and position describe the atom that nextRecord has moved to.
	names() listedAtom
	position() ([3]float32, error)
	// cell returns the last periodic cell that the file has given.
	cell() periodic.Cell
}

// shortRecordError is the fault of an atom's record that ends before its coordinates do.
type shortRecordError struct {
	error
	lastLine bool // nothing follows it in the file
}

// modelDecoder reads PDB and mmCIF files, which both list every atom anew in each model.
// A model is a frame.
type modelDecoder struct {
	records    recordReader
	model      codec.Topology // the one that is being read, or was read last
	firstAtoms int            // the number of atoms in the first model; 0 until that has ended
}

// firstModel returns the atoms of a file's first model.
func firstModel(records recordReader) (*codec.Topology, error) {
	d := &modelDecoder{records: records}
	if err := d.Next(&codec.Frame{}); err != nil {
		return nil, err
	}
	return &d.model, nil
}

func (d *modelDecoder) Names() *codec.Topology { return &d.model }

func (d *modelDecoder) Next(f *codec.Frame) error {
	d.model.Atoms = d.model.Atoms[:0]
	d.model.Residues = d.model.Residues[:0]
	f.XYZ = f.XYZ[:0]
	for {
		next, err := d.records.nextRecord()
		if err != nil {
			return d.explain(err)
		}
		if next == atomRecord {
			if err := d.addAtom(f); err != nil {
				return err
			}
			continue
		}
		// A boundary before any atom starts the model, and does not end it.
		if next == endOfFile || len(d.model.Atoms) > 0 {
			f.Cell = d.records.cell()
			return d.endModel(next)
		}
	}
}

// addAtom takes the current record. Of an atom's alternate locations, only the first counts.
func (d *modelDecoder) addAtom(f *codec.Frame) error {
	listed := d.records.names()
	if listed.alternate && d.model.HasLocation(listed.atom, listed.residue) {
		return nil
	}
	position, err := d.records.position()
	if err != nil {
		return err
	}
	d.model.Add(listed.atom, listed.residue)
	f.XYZ = append(f.XYZ, position[:]...)
	return codec.CheckAtomCount(len(d.model.Atoms))
}

// endModel closes a model. If the file ends with it, only its number of atoms shows whether it is
// whole.
func (d *modelDecoder) endModel(end record) error {
	atoms := len(d.model.Atoms)
	if atoms == 0 {
		return io.EOF
	}
	if end == endOfFile && atoms < d.firstAtoms {
		return io.ErrUnexpectedEOF
	}
	if d.firstAtoms == 0 {
		d.firstAtoms = atoms
	}
	return nil
}

// explain takes half a record at the end of the file for a model that is cut short. That needs a
// whole model before it, which shows that the file's columns are right.
func (d *modelDecoder) explain(err error) error {
	short, isShort := errors.AsType[shortRecordError](err)
	endsWithinRecord := isShort && short.lastLine
	if endsWithinRecord && d.firstAtoms > 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}
