package topologies

import (
	"bufio"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// A coordinate has eight columns with three decimals, so it must round to a value between these.
const (
	pdbLowest  = -999.9995
	pdbHighest = 9999.9995
)

type pdbEncoder struct {
	out      *bufio.Writer
	ensemble codec.Ensemble
	written  int
}

// NewPDBEncoder writes a PDB file. It numbers the models only if there are several.
func NewPDBEncoder(out *bufio.Writer, ensemble codec.Ensemble) codec.Encoder {
	return &pdbEncoder{out: out, ensemble: ensemble}
}

func (e *pdbEncoder) Write(x []float32) error {
	e.written++
	if e.ensemble.Structures <= 1 {
		return e.writeAtoms(x)
	}
	fmt.Fprintf(e.out, "MODEL %8d\n", e.written)
	if err := e.writeAtoms(x); err != nil {
		return err
	}
	fmt.Fprintln(e.out, "ENDMDL")
	return nil
}

func (e *pdbEncoder) writeAtoms(x []float32) error {
	topology := e.ensemble.Topology
	for i, atom := range topology.Atoms {
		at := [3]float32(x[3*i:])
		// A coordinate that is NaN fails both comparisons.
		fits := min(at[0], at[1], at[2]) > pdbLowest && max(at[0], at[1], at[2]) < pdbHighest
		if !fits {
			return fmt.Errorf("%s lies at %v, outside what a PDB file can hold",
				topology.Describe(i), at)
		}
		residue := topology.Residues[atom.Residue]
		e.writeAtom(i+1, atom, residue, at)
		if i == residue.End-1 && e.ensemble.EndsChain(atom.Residue) {
			fmt.Fprintln(e.out, "TER")
		}
	}
	return nil
}

func (e *pdbEncoder) writeAtom(serial int, atom codec.Atom, residue codec.Residue, at [3]float32) {
	// An element of one letter stands in the name's second column, if the name leaves room.
	name := atom.Name
	if len(name) < 4 && len(atom.Element) < 2 {
		name = " " + name
	}
	residueName := fmt.Sprintf("%3s", residue.Name)
	// Numbers that are too long for their columns keep their last digits.
	serial %= 100_000
	number := residue.Number[max(0, len(residue.Number)-4):]
	fmt.Fprintf(e.out,
		"ATOM  %5d %-4.4s %-4.4s%1.1s%4s%1.1s   %8.3f%8.3f%8.3f  1.00  0.00      %-4.4s%2s\n",
		serial, name, residueName, residue.Chain, number, residue.Insertion,
		at[0], at[1], at[2], residue.Segment, atom.Element)
}

func (e *pdbEncoder) Finish() error {
	_, err := e.out.WriteString("END\n")
	return err
}
