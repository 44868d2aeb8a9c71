package md

import (
	"slices"
	"strings"
)

// sideChains gives the bonds past CB of each standard amino acid, as paths of atom names.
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

const mainChain = "N-CA-C-O CA-CB"

// variants gives the force fields' names for the protonation states of standard amino acids.
var variants = map[string]string{
	"HIS": "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HIS1",
	"CYS": "CYX CYM CYS2 CYSH",
	"ASP": "ASH ASPH ASPP",
	"GLU": "GLH GLUH GLUP",
	"LYS": "LYN LYP LSN LYSH LYSN",
	"ARG": "ARN ARGN",
}

var standardNames = func() map[string]string {
	names := map[string]string{}
	for name := range sideChains {
		for _, variant := range append(strings.Fields(variants[name]), name) {
			names[variant] = name
			if len(variant) == 3 { // Amber's end residues, as GROMACS writes them
				names["N"+variant], names["C"+variant] = name, name
			}
		}
	}
	return names
}()

func isCap(residue string) bool {
	return slices.Contains([]string{"ACE", "NME", "NMA", "NH2", "NHE", "FOR"}, residue)
}

// StandardName returns the standard amino acid that a residue name stands for, or the name itself.
func StandardName(residue string) string {
	if name, ok := standardNames[residue]; ok {
		return name
	}
	return residue
}

// isProtein reports whether a residue is a standard amino acid, a cap, or anything else with a backbone.
func (t *Topology) isProtein(residue int) bool {
	name := t.Residues[residue].Name
	_, standard := sideChains[name]
	return standard || isCap(name) || t.hasBackbone(residue)
}

func (t *Topology) hasBackbone(residue int) bool {
	return t.Find(residue, "N") >= 0 && t.Find(residue, "CA") >= 0 && t.Find(residue, "C") >= 0
}

// heavyElement returns the element of a protein's atom, or "" for hydrogens and massless sites.
// The name decides, as element columns are often missing or shifted: CA is carbon and HG hydrogen.
func heavyElement(atom Atom) string {
	name := strings.ToUpper(strings.TrimLeft(atom.Name, "0123456789"))
	for _, element := range []string{"SE", "CL", "BR"} {
		if strings.HasPrefix(name, element) && (atom.Element == "" || atom.Element == element) {
			return element
		}
	}
	if name == "" || !strings.ContainsAny(name[:1], "CNOSPFIB") {
		return ""
	}
	return name[:1]
}
