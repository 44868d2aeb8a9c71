package md

import (
	"bufio"
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// cifEncoder leaves errors of the output to Flush, which remembers the first.
type cifEncoder struct {
	out            *bufio.Writer
	names          []string // each atom's columns between its serial number and its coordinates
	models, serial int
}

var cifPlain = regexp.MustCompile(`^[[:alnum:]+-]+$`)

func cifValue(text string) string {
	switch {
	case text == "":
		return "?"
	case cifPlain.MatchString(text):
		return text
	case strings.Contains(text, `"`):
		return "'" + text + "'"
	}
	return `"` + text + `"`
}

func newCIFEncoder(out *bufio.Writer, p *Protein, _ int) encoder {
	fmt.Fprint(out, "data_ldfpg\n#\nloop_\n")
	for column := range strings.FieldsSeq(`group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id label_seq_id
		pdbx_PDB_ins_code auth_seq_id auth_asym_id Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv pdbx_PDB_model_num`) {
		fmt.Fprintf(out, "_atom_site.%s\n", column)
	}
	e := &cifEncoder{out: out}
	for _, atom := range p.Atoms {
		r := p.Residues[atom.Residue]
		chain := cifValue(cmp.Or(r.Chain, r.Segment, "A"))
		e.names = append(e.names, fmt.Sprintf("%s %s . %s %s 1 %d %s %s %s",
			cifValue(atom.Element), cifValue(atom.Name), cifValue(r.Name), chain, atom.Residue+1, cifValue(r.Insertion), cifValue(r.Number), chain))
	}
	return e
}

func (e *cifEncoder) write(x []float32) error {
	e.models++
	for i, names := range e.names {
		e.serial++
		fmt.Fprintf(e.out, "ATOM %d %s %.3f %.3f %.3f 1 0 %d\n", e.serial, names, x[3*i], x[3*i+1], x[3*i+2], e.models)
	}
	return nil
}

func (e *cifEncoder) finish() error {
	_, err := e.out.WriteString("#\n")
	return err
}
