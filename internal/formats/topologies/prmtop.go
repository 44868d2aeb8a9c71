package topologies

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// The positions of two counts in the section POINTERS.
const (
	prmtopAtomCount    = 0
	prmtopResidueCount = 11
)

// ReadPrmtop returns the atoms of an Amber topology.
func ReadPrmtop(in *bufio.Reader) (*codec.Topology, error) {
	sections, err := readPrmtopSections(newLines(in))
	if err != nil {
		return nil, err
	}
	atoms, residues, err := sections.counts()
	if err != nil {
		return nil, err
	}
	topology := &codec.Topology{}
	for r := range residues {
		residue := sections.residue(r)
		if r == residues-1 {
			residue.End = atoms
		}
		followsOn := residue.First == len(topology.Atoms)
		endsInRange := residue.End > residue.First && residue.End <= atoms
		if !followsOn || !endsInRange {
			return nil, fmt.Errorf("its RESIDUE_POINTER is out of order at residue %d; "+
				"it is damaged or cut short", r+1)
		}
		for _, name := range sections["ATOM_NAME"][residue.First:residue.End] {
			topology.Atoms = append(topology.Atoms, codec.Atom{Name: name, Residue: r})
		}
		topology.Residues = append(topology.Residues, residue)
	}
	return topology, nil
}

// prmtopSections has the fields of each section that is needed, by its flag.
type prmtopSections map[string][]string

func prmtopNeeds(section string) bool {
	return section == "POINTERS" || section == "ATOM_NAME" || strings.HasPrefix(section, "RESIDUE_")
}

// fortranFormat captures the width of a field of text or of an integer, as in %FORMAT(20a4).
var fortranFormat = regexp.MustCompile(`^%FORMAT\(\d*\(?[aAiI]([1-9]\d?)`)

func readPrmtopSections(l *lines) (prmtopSections, error) {
	// A section's last line may be filled up with blank fields.
	const mostFields = codec.MaxAtoms + 80
	sections := prmtopSections{}
	var section string
	var width int // of the section's fields; 0 until its format has been read
	for {
		err := l.advance()
		if errors.Is(err, io.EOF) {
			return sections, nil
		}
		if err != nil {
			return nil, err
		}
		if flag, ok := strings.CutPrefix(l.text, "%FLAG"); ok {
			section = strings.TrimSpace(flag)
			width = 0
			continue
		}
		if !prmtopNeeds(section) {
			continue
		}
		if format := fortranFormat.FindStringSubmatch(l.text); format != nil {
			width, _ = strconv.Atoi(format[1]) // the pattern admits only digits
		}
		if width == 0 || strings.HasPrefix(l.text, "%") {
			continue
		}
		sections[section] = appendFields(sections[section], l.text, width)
		if count := len(sections[section]); count > mostFields {
			return nil, codec.CheckAtomCount(count)
		}
	}
}

func appendFields(fields []string, line string, width int) []string {
	for first := 1; first <= len(line); first += width {
		fields = append(fields, columnsFrom(first, width).in(line))
	}
	return fields
}

// counts returns the numbers of atoms and residues, if the file names that many.
func (s prmtopSections) counts() (atoms, residues int, err error) {
	if len(s["POINTERS"]) <= prmtopResidueCount {
		return 0, 0, errors.New("is not an Amber topology with %FLAG sections; " +
			"for GROMACS give the .gro or a .pdb, and convert an older Amber one with ParmEd")
	}
	atoms = s.number("POINTERS", prmtopAtomCount)
	residues = s.number("POINTERS", prmtopResidueCount)
	atomsNamed := atoms >= 1 && atoms <= len(s["ATOM_NAME"])
	residuesNamed := residues >= 1 && residues <= len(s["RESIDUE_LABEL"])
	if !atomsNamed || !residuesNamed {
		return 0, 0, fmt.Errorf("claims %d atoms in %d residues, and does not name that many; "+
			"it is damaged or cut short", atoms, residues)
	}
	return atoms, residues, nil
}

// residue returns a residue that ends where the next one starts.
func (s prmtopSections) residue(r int) codec.Residue {
	return codec.Residue{
		Name:      s.text("RESIDUE_LABEL", r),
		Chain:     s.text("RESIDUE_CHAINID", r),
		Number:    cmp.Or(s.text("RESIDUE_NUMBER", r), strconv.Itoa(r+1)),
		Insertion: s.text("RESIDUE_ICODE", r),
		First:     s.number("RESIDUE_POINTER", r) - 1,
		End:       s.number("RESIDUE_POINTER", r+1) - 1,
	}
}

// text returns a field of a section, or nothing if the file lacks it.
func (s prmtopSections) text(section string, i int) string {
	if i >= len(s[section]) {
		return ""
	}
	return s[section][i]
}

// number returns 0 for a field that is not a number. No count or pointer may be 0, so the checks of
// those refuse it.
func (s prmtopSections) number(section string, i int) int {
	n, _ := strconv.Atoi(s.text(section, i))
	return n
}
