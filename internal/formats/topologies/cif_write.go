package topologies

import (
	"bufio"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// cifWrittenColumns are the columns of the table of atoms. Those from type_symbol to auth_asym_id
// come from cifNames.
var cifWrittenColumns = []string{
	"group_PDB", "id",
	"type_symbol", "label_atom_id", "label_alt_id", "label_comp_id", "label_asym_id",
	"label_entity_id", "label_seq_id", "pdbx_PDB_ins_code", "auth_seq_id", "auth_asym_id",
	"Cartn_x", "Cartn_y", "Cartn_z", "occupancy", "B_iso_or_equiv", "pdbx_PDB_model_num",
}

type cifEncoder struct {
	out    *bufio.Writer
	names  []string // by atom
	model  int
	serial int
}

// NewCIFEncoder writes an mmCIF file.
func NewCIFEncoder(out *bufio.Writer, ensemble codec.Ensemble) codec.Encoder {
	fmt.Fprint(out, "data_ldfpg\n#\nloop_\n")
	for _, column := range cifWrittenColumns {
		fmt.Fprintf(out, "_atom_site.%s\n", column)
	}
	e := &cifEncoder{out: out}
	for _, atom := range ensemble.Topology.Atoms {
		e.names = append(e.names, cifNames(atom, ensemble.Topology.Residues[atom.Residue]))
	}
	return e
}

// cifNames returns the part of an atom's row that is the same in every model.
func cifNames(atom codec.Atom, residue codec.Residue) string {
	const noAlternate, entity = ".", "1"
	chain := cifValue(cmp.Or(residue.Chain, residue.Segment, "A"))
	values := []string{
		cifValue(atom.Element),
		cifValue(atom.Name),
		noAlternate,
		cifValue(residue.Name),
		chain,
		entity,
		strconv.Itoa(atom.Residue + 1),
		cifValue(residue.Insertion),
		cifValue(residue.Number),
		chain,
	}
	return strings.Join(values, " ")
}

var cifPlain = regexp.MustCompile(`^[[:alnum:]+-]+$`)

// cifValue quotes a text if it needs that.
func cifValue(text string) string {
	switch {
	case text == "":
		return "?"
	case cifPlain.MatchString(text):
		return text
	case strings.Contains(text, `"`):
		return "'" + text + "'"
	default:
		return `"` + text + `"`
	}
}

func (e *cifEncoder) Write(x []float32) error {
	e.model++
	for i, names := range e.names {
		e.serial++
		at := x[3*i : 3*i+3]
		fmt.Fprintf(e.out, "ATOM %d %s %.3f %.3f %.3f 1 0 %d\n",
			e.serial, names, at[0], at[1], at[2], e.model)
	}
	return nil
}

func (e *cifEncoder) Finish() error {
	_, err := e.out.WriteString("#\n")
	return err
}
