package md

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

var fortranFormat = regexp.MustCompile(`^%FORMAT\(\d*\(?[aAiI]([1-9]\d?)`)

// readPrmtopSections returns the fields of the sections that name atoms and residues.
func readPrmtopSections(in *source) (map[string][]string, error) {
	l, sections := newLines(in), map[string][]string{}
	var section string
	for width := 0; ; {
		if err := l.advance(); errors.Is(err, io.EOF) {
			return sections, nil
		} else if err != nil {
			return nil, err
		}
		if flag, ok := strings.CutPrefix(l.text, "%FLAG"); ok {
			section, width = strings.TrimSpace(flag), 0
		} else if !strings.HasPrefix(section, "RESIDUE_") && section != "ATOM_NAME" && section != "POINTERS" {
			continue
		} else if format := fortranFormat.FindStringSubmatch(l.text); format != nil {
			width, _ = strconv.Atoi(format[1]) // the pattern has checked it
		} else if width > 0 && !strings.HasPrefix(l.text, "%") {
			for column := 1; column <= len(l.text); column += width {
				sections[section] = append(sections[section], l.columns(column, column+width-1))
			}
			if len(sections[section]) > MaxAtoms+80 {
				return nil, checkAtomCount(len(sections[section]))
			}
		}
	}
}

func readPrmtopTopology(in *source) (*Topology, error) {
	sections, err := readPrmtopSections(in)
	if err != nil {
		return nil, err
	}
	const atomCount, residueCount = 0, 11 // among the POINTERS
	if len(sections["POINTERS"]) <= residueCount {
		return nil, errors.New("is not an Amber topology with %FLAG sections; for GROMACS give the .gro or a .pdb, and convert an older Amber one with ParmEd")
	}
	text := func(section string, i int) string {
		if i < len(sections[section]) {
			return sections[section][i]
		}
		return ""
	}
	number := func(section string, i int) int {
		n, _ := strconv.Atoi(text(section, i)) // 0 is refused below
		return n
	}
	t, atoms, residues := &Topology{}, number("POINTERS", atomCount), number("POINTERS", residueCount)
	if atoms < 1 || residues < 1 || atoms > len(sections["ATOM_NAME"]) || residues > len(sections["RESIDUE_LABEL"]) {
		return nil, fmt.Errorf("claims %d atoms in %d residues, and does not name that many; it is damaged or cut short", atoms, residues)
	}
	for r := range residues {
		residue := Residue{
			Name: text("RESIDUE_LABEL", r), Number: text("RESIDUE_NUMBER", r), Chain: text("RESIDUE_CHAINID", r), Insertion: text("RESIDUE_ICODE", r),
			First: number("RESIDUE_POINTER", r) - 1, End: atoms,
		}
		if r+1 < residues {
			residue.End = number("RESIDUE_POINTER", r+1) - 1
		}
		if residue.First != len(t.Atoms) || residue.End <= residue.First || residue.End > atoms {
			return nil, fmt.Errorf("its RESIDUE_POINTER is out of order at residue %d; it is damaged or cut short", r+1)
		}
		if residue.Number == "" {
			residue.Number = strconv.Itoa(r + 1)
		}
		for _, name := range sections["ATOM_NAME"][residue.First:residue.End] {
			t.Atoms = append(t.Atoms, Atom{Name: name, Residue: r})
		}
		t.Residues = append(t.Residues, residue)
	}
	return t, nil
}
