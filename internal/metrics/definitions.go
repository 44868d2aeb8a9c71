package metrics

import "strconv"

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

// Text returns a figure as it is shown in tables, or a dash if it is not defined.
func (f Figures) Text(name string) string {
	value, ok := f[name]
	switch {
	case !ok:
		return "-"
	case value == float64(int64(value)):
		return strconv.FormatInt(int64(value), 10)
	case value > -1 && value < 0.9:
		return strconv.FormatFloat(value, 'f', 4, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}
