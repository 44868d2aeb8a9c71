package metrics

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Definition says what a figure means.
type Definition struct {
	Name, Meaning string
	Best          string
	Headline      bool // shown in short tables
}

// Definitions lists the figures in the order in which they are shown.
var Definitions = []Definition{
	{"jsd_bb_each", "divergence of each φ and ψ, averaged (nats)", "0", true},
	{"jsd_sc_each", "divergence of each χ, averaged (nats)", "0", true},
	{"jsd_bb_sum", "divergence of φ and of ψ with residues pooled, summed (nats)", "0", false},
	{"jsd_sc_sum", "divergence of χ1 to χ5 with residues pooled, summed (nats)", "0", false},
	{"rmwd", "distance between the atoms' position clouds (Å)", "0", true},
	{"rmsf_r", "correlation of the atoms' fluctuations with MD's", "1", false},
	{"rmsf_ratio", "mean fluctuation over MD's", "1", true},
	{"pca_w2", "distance in MD's two largest motions (Å)", "0", true},
	{"dccm_rms", "error of the residues' cross-correlations", "0", false},
	{"bond_rms", "spread of bond lengths about MD's means (Å)", "MD's", false},
	{"angle_rms", "spread of bond angles about MD's means (°)", "MD's", true},
	{"clashes_2.1", "non-bonded pairs under 2.1 Å, per structure", "MD's", true},
	{"clashes_2.5", "non-bonded pairs under 2.5 Å, per structure", "MD's", false},
	{"inverted_centres", "centres of the wrong hand, per structure", "0", true},
	{"flipped_peptides", "cis/trans flips that MD never makes, per structure", "0", false},
	{"novelty", "distance to the nearest MD frame, over MD's own spacing; copies score 0", "1", true},
	{"diversity", "distance to the nearest other structure, on the same scale", "MD's", false},
	{"frames", "structures scored", "", false},
}

// PaperDefinitions lists the figures of the LD-FPG paper. Those of lDDT and TM-score have a NAME_sd too.
var PaperDefinitions = []Definition{
	{Name: "lddt_all", Meaning: "lDDT to the first frame, over pairs from different residues", Best: "MD's"},
	{Name: "lddt_bb", Meaning: "the same for the backbone", Best: "MD's"},
	{Name: "lddt_ca", Meaning: "the same for CA atoms", Best: "MD's"},
	{Name: "tm", Meaning: "TM-score of the CA atoms to the first frame", Best: "MD's"},
	{Name: "lddt_paper_all", Meaning: "the paper's lDDT: by atom, with pairs within residues", Best: "MD's"},
	{Name: "lddt_paper_bb", Meaning: "the same for the backbone", Best: "MD's"},
	{Name: "tm_paper_all", Meaning: "the paper's TM-score, which counts atoms as residues", Best: "MD's"},
	{Name: "tm_paper_bb", Meaning: "the same for the backbone", Best: "MD's"},
	{Name: "kl_bb_sum", Meaning: "KL divergence of φ and of ψ, summed (nats)", Best: "0"},
	{Name: "kl_sc_sum", Meaning: "KL divergence of χ1 to χ5, summed (nats)", Best: "0"},
	{Name: "mse_bb", Meaning: "squared error of each backbone coordinate (Å²)", Best: "0"},
	{Name: "mse_sc", Meaning: "squared error of each side-chain coordinate (Å²)", Best: "0"},
	{Name: "mse", Meaning: "squared error of each coordinate (Å²)", Best: "0"},
	{Name: "mse_of_mean", Meaning: "the same for the mean structure, which ignores the frame (Å²)"},
	{Name: "dihedral_mse", Meaning: "squared error of the torsions, summed over their kinds (rad²)", Best: "0"},
}

// UnitOf returns the unit that ends a figure's meaning, if it has one. The name may have prefixes.
func UnitOf(name string) string {
	for _, d := range slices.Concat(Definitions, PaperDefinitions) {
		if _, unit, found := strings.Cut(d.Meaning, " ("); found && strings.HasSuffix("."+name, "."+d.Name) {
			return strings.TrimSuffix(unit, ")")
		}
	}
	return ""
}

// Text returns a figure as it is shown in tables, or a dash if it is not defined.
func (f Figures) Text(name string) string {
	value, ok := f[name]
	switch {
	case !ok:
		return "-"
	case math.Abs(value) >= 1e7 || value != 0 && math.Abs(value) < 5e-5:
		return strconv.FormatFloat(value, 'e', 1, 64)
	case value == float64(int64(value)):
		return strconv.FormatInt(int64(value), 10)
	case math.Abs(value) < 1:
		return strconv.FormatFloat(value, 'f', 4, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}
