// Package chemistry says what the names of residues and atoms mean, and which atoms are bonded.
package chemistry

import (
	"slices"
	"strings"
)

// mainChain gives the bonds that all amino acids have, as paths of atom names.
const mainChain = "N-CA-C-O CA-CB"

// sideChains gives the bonds past CB of each standard amino acid, in the same way.
var sideChains = map[string]string{
	"GLY": "",
	"ALA": "",
	"SER": "CB-OG",
	"CYS": "CB-SG",
	"VAL": "CG1-CB-CG2",
	"THR": "OG1-CB-CG2",
	"ILE": "CG2-CB-CG1-CD1 CG1-CD",
	"LEU": "CB-CG-CD1 CG-CD2",
	"PRO": "CB-CG-CD-N",
	"MET": "CB-CG-SD-CE",
	"ASP": "CB-CG-OD1 CG-OD2",
	"ASN": "CB-CG-OD1 CG-ND2",
	"GLU": "CB-CG-CD-OE1 CD-OE2",
	"GLN": "CB-CG-CD-OE1 CD-NE2",
	"LYS": "CB-CG-CD-CE-NZ",
	"ARG": "CB-CG-CD-NE-CZ-NH1 CZ-NH2",
	"HIS": "CB-CG-ND1-CE1-NE2-CD2-CG",
	"PHE": "CB-CG-CD1-CE1-CZ-CE2-CD2-CG",
	"TYR": "CB-CG-CD1-CE1-CZ-CE2-CD2-CG CZ-OH",
	"TRP": "CB-CG-CD1-NE1-CE2-CD2-CG CE2-CZ2-CH2-CZ3-CE3-CD2",
}

// variants gives the force fields' names for the protonation states of standard amino acids.
var variants = map[string]string{
	"HIS": "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HIS1",
	"CYS": "CYX CYM CYS2 CYSH",
	"ASP": "ASH ASPH ASPP",
	"GLU": "GLH GLUH GLUP",
	"LYS": "LYN LYP LSN LYSH LYSN",
	"ARG": "ARN ARGN",
}

// caps are the groups that close the ends of a chain.
var caps = []string{"ACE", "NME", "NMA", "NH2", "NHE", "FOR"}

var (
	standardNames = listStandardNames()
	bondsByName   = listBondsByName()
)

// listStandardNames maps every known name of an amino acid to its standard name.
func listStandardNames() map[string]string {
	names := map[string]string{}
	for standard := range sideChains {
		for _, variant := range append(strings.Fields(variants[standard]), standard) {
			names[variant] = standard
			// GROMACS writes Amber's end residues with an N or a C before their three letters.
			if len(variant) == 3 {
				names["N"+variant] = standard
				names["C"+variant] = standard
			}
		}
	}
	return names
}

// listBondsByName splits the paths of each standard amino acid into single bonds. They cover
// several force fields' names, so a residue need not have all of the atoms.
func listBondsByName() map[string][][2]string {
	bonds := map[string][][2]string{}
	for residue, sideChain := range sideChains {
		for path := range strings.FieldsSeq(mainChain + " " + sideChain) {
			atoms := strings.Split(path, "-")
			for i := 1; i < len(atoms); i++ {
				bonds[residue] = append(bonds[residue], [2]string{atoms[i-1], atoms[i]})
			}
		}
	}
	return bonds
}

// StandardName returns the standard amino acid that a residue name stands for, or the name itself.
func StandardName(residue string) string {
	if standard, ok := standardNames[residue]; ok {
		return standard
	}
	return residue
}

// isStandard reports whether a name is the standard name of an amino acid. A variant's name is not.
func isStandard(residue string) bool {
	_, ok := sideChains[residue]
	return ok
}

// IsCap reports whether a residue closes an end of a chain.
func IsCap(residue string) bool { return slices.Contains(caps, residue) }
