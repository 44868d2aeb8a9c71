package metrics

import (
	"slices"
	"strings"
)

// Definition says what a figure means.
type Definition struct {
	Name     string
	Meaning  string // it ends with the unit in brackets, if the figure has one
	Best     string // the value to aim for
	Headline bool   // shown in short tables
}

// Definitions lists the figures in the order in which they are shown.
var Definitions = []Definition{
	{
		Name: "jsd_bb_each", Best: "0", Headline: true,
		Meaning: "divergence of each φ and ψ, averaged (nats)",
	},
	{
		Name: "jsd_sc_each", Best: "0", Headline: true,
		Meaning: "divergence of each χ, averaged (nats)",
	},
	{
		Name: "jsd_bb_sum", Best: "0",
		Meaning: "divergence of φ and of ψ with residues pooled, summed (nats)",
	},
	{
		Name: "jsd_sc_sum", Best: "0",
		Meaning: "divergence of χ1 to χ5 with residues pooled, summed (nats)",
	},
	{
		Name: "rmwd", Best: "0", Headline: true,
		Meaning: "distance between the atoms' position clouds (Å)",
	},
	{
		Name: "rmsf_r", Best: "1",
		Meaning: "correlation of the atoms' fluctuations with MD's",
	},
	{
		Name: "rmsf_ratio", Best: "1", Headline: true,
		Meaning: "mean fluctuation over MD's",
	},
	{
		Name: "pca_w2", Best: "0", Headline: true,
		Meaning: "distance in MD's two largest motions (Å)",
	},
	{
		Name: "dccm_rms", Best: "0",
		Meaning: "error of the residues' cross-correlations",
	},
	{
		Name: "bond_rms", Best: "MD's",
		Meaning: "spread of bond lengths about MD's means (Å)",
	},
	{
		Name: "angle_rms", Best: "MD's", Headline: true,
		Meaning: "spread of bond angles about MD's means (°)",
	},
	{
		Name: "clashes_2.1", Best: "MD's", Headline: true,
		Meaning: "non-bonded pairs under 2.1 Å, per structure",
	},
	{
		Name: "clashes_2.5", Best: "MD's",
		Meaning: "non-bonded pairs under 2.5 Å, per structure",
	},
	{
		Name: "inverted_centres", Best: "0", Headline: true,
		Meaning: "centres of the wrong hand, per structure",
	},
	{
		Name: "flipped_peptides", Best: "0",
		Meaning: "cis/trans flips that MD never makes, per structure",
	},
	{
		Name: "novelty", Best: "1", Headline: true,
		Meaning: "distance to the nearest MD frame, over MD's own spacing; copies score 0",
	},
	{
		Name: "diversity", Best: "MD's",
		Meaning: "distance to the nearest other structure, on the same scale",
	},
	{
		Name:    "frames",
		Meaning: "structures scored",
	},
}

// PaperDefinitions lists the figures of the LD-FPG paper. Those of lDDT and TM-score have a
// NAME_sd too.
var PaperDefinitions = []Definition{
	{
		Name: "lddt_all", Best: "MD's",
		Meaning: "lDDT to the first frame, over pairs from different residues",
	},
	{
		Name: "lddt_bb", Best: "MD's",
		Meaning: "the same for the backbone",
	},
	{
		Name: "lddt_ca", Best: "MD's",
		Meaning: "the same for CA atoms",
	},
	{
		Name: "tm", Best: "MD's",
		Meaning: "TM-score of the CA atoms to the first frame",
	},
	{
		Name: "lddt_paper_all", Best: "MD's",
		Meaning: "the paper's lDDT: by atom, with pairs within residues",
	},
	{
		Name: "lddt_paper_bb", Best: "MD's",
		Meaning: "the same for the backbone",
	},
	{
		Name: "tm_paper_all", Best: "MD's",
		Meaning: "the paper's TM-score, which counts atoms as residues",
	},
	{
		Name: "tm_paper_bb", Best: "MD's",
		Meaning: "the same for the backbone",
	},
	{
		Name: "kl_bb_sum", Best: "0",
		Meaning: "KL divergence of φ and of ψ, summed (nats)",
	},
	{
		Name: "kl_sc_sum", Best: "0",
		Meaning: "KL divergence of χ1 to χ5, summed (nats)",
	},
	{
		Name: "mse_bb", Best: "0",
		Meaning: "squared error of each backbone coordinate (Å²)",
	},
	{
		Name: "mse_sc", Best: "0",
		Meaning: "squared error of each side-chain coordinate (Å²)",
	},
	{
		Name: "mse", Best: "0",
		Meaning: "squared error of each coordinate (Å²)",
	},
	{
		Name:    "mse_of_mean",
		Meaning: "the same for the mean structure, which ignores the frame (Å²)",
	},
	{
		Name: "dihedral_mse", Best: "0",
		Meaning: "squared error of the torsions, summed over their kinds (rad²)",
	},
}

// UnitOf returns the unit that ends a figure's meaning, if it has one. The name may have prefixes.
func UnitOf(name string) string {
	for _, d := range slices.Concat(Definitions, PaperDefinitions) {
		named := name == d.Name || strings.HasSuffix(name, "."+d.Name)
		_, unit, hasUnit := strings.Cut(d.Meaning, " (")
		if named && hasUnit {
			return strings.TrimSuffix(unit, ")")
		}
	}
	return ""
}
