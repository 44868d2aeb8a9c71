package md

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
)

type pdbEncoder struct {
	out     *bufio.Writer
	protein *Protein
	several bool
	models  int
}

func newPDBEncoder(out *bufio.Writer, p *Protein, frames int) encoder {
	return &pdbEncoder{out: out, protein: p, several: frames > 1}
}

// write leaves errors of the output to Flush, which remembers the first.
func (e *pdbEncoder) write(x []float32) error {
	p := e.protein
	e.models++
	if e.several {
		fmt.Fprintf(e.out, "MODEL %8d\n", e.models)
	}
	for i, atom := range p.Atoms {
		at := x[3*i : 3*i+3]
		if !(min(at[0], at[1], at[2]) > -999.9995 && max(at[0], at[1], at[2]) < 9999.9995) {
			return fmt.Errorf("%s lies at %v, outside what a PDB file can hold", p.Describe(i), at)
		}
		r, name := p.Residues[atom.Residue], atom.Name
		if len(name) < 4 && len(atom.Element) < 2 {
			name = " " + name
		}
		fmt.Fprintf(e.out, "ATOM  %5d %-4.4s %-4.4s%1.1s%4s%1.1s   %8.3f%8.3f%8.3f  1.00  0.00      %-4.4s%2s\n",
			(i+1)%100_000, name, fmt.Sprintf("%3s", r.Name), r.Chain, r.Number[max(0, len(r.Number)-4):], r.Insertion,
			at[0], at[1], at[2], r.Segment, atom.Element)
		if i == r.End-1 && p.endsChain(atom.Residue) {
			fmt.Fprintln(e.out, "TER")
		}
	}
	if e.several {
		fmt.Fprintln(e.out, "ENDMDL")
	}
	return nil
}

func (e *pdbEncoder) finish() error {
	_, err := e.out.WriteString("END\n")
	return err
}

// endsChain reports whether no bond leads from a residue to the next.
func (p *Protein) endsChain(residue int) bool {
	if c := p.Find(residue, "C"); c >= 0 {
		for _, partner := range p.Bonded[c] {
			if p.Atoms[partner].Residue == residue+1 {
				return false
			}
		}
	}
	return true
}

// MarshalText returns the protein's reference structure as a PDB file.
func (p *Protein) MarshalText() ([]byte, error) {
	var text bytes.Buffer
	out := bufio.NewWriter(&text)
	e := newPDBEncoder(out, p, 1)
	if err := e.write(p.Reference); err != nil {
		return nil, err
	}
	if err := e.finish(); err != nil {
		return nil, err
	}
	err := out.Flush()
	return text.Bytes(), err
}

// ParseProtein is the inverse of MarshalText.
func ParseProtein(text string) (*Protein, error) {
	d, first := &pdbDecoder{lines: newLines(strings.NewReader(text))}, Frame{}
	if err := d.next(&first); err != nil {
		return nil, fmt.Errorf("the protein's structure is damaged: %w", err)
	}
	if err := checkFinite(&d.model, first.XYZ); err != nil {
		return nil, err
	}
	return NewProtein(d.model, first.XYZ), nil
}
