package metrics

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// Portrait is what lies behind an ensemble's figures, residue by residue. Lengths are in Å.
type Portrait struct {
	Residues  []Residue `json:"residues"`
	Torsions  []Torsion `json:"torsions"`
	Ensembles []Summary `json:"ensembles"` // md, generated and, if there is one, decoder
	// Coordinates are the CA atoms on MD's components, scaled so that a distance is an RMSD.
	Coordinates Projection  `json:"coordinate_pca"`
	Convergence Convergence `json:"convergence"`
	// The root mean square fluctuations of MD: of all atoms, and of the CA atoms within those two components.
	Fluctuation          float64 `json:"fluctuation"`
	ComponentFluctuation float64 `json:"component_fluctuation"`
}

// Deviation is how far the generated ensemble is from MD, and how far as many MD frames are.
type Deviation struct {
	Model float32 `json:"model"`
	Floor float32 `json:"floor"`
}

// Excess returns the part that sampling does not explain.
func (d Deviation) Excess() float64 { return float64(d.Model - d.Floor) }

// Residue is one residue, and the rmwd of its atoms.
type Residue struct {
	Label    string    `json:"label"`
	Chain    string    `json:"chain"`
	Number   string    `json:"number"`
	Atoms    int       `json:"atoms"`
	Position Deviation `json:"position"`
}

// Torsion is one angle, and its Jensen-Shannon divergence.
type Torsion struct {
	Kind       string    `json:"kind"`
	Residue    int       `json:"residue"`
	Divergence Deviation `json:"divergence"`
}

// Summary is one ensemble's distributions.
type Summary struct {
	Name       string      `json:"name"`
	Histograms []Histogram `json:"histograms"` // by torsion
	// The rest are by residue. Ramachandran lists the φ bin, ψ bin and count of each visited cell. For MD it counts
	// the random sample, whose rare cells are thus as patchy as a perfect model's.
	Ramachandran [][][3]int `json:"ramachandran"`
	AlphaRMSF    []*float32 `json:"rmsf_ca"` // nil without a CA
	AtomRMSF     []float32  `json:"rmsf_atoms"`
}

// Portray is Score with a portrait. decoded holds the decoder's structures, if there are any.
func Portray(ctx context.Context, d *md.Dataset, generated *Sample, decoded linalg.Matrix) (Figures, Portrait, error) {
	c, err := compare(ctx, d, md.Sequence(d.Frames.Len()), generated, nil)
	if err != nil {
		return nil, Portrait{}, err
	}
	p := Portrait{
		Residues: c.residues(), Torsions: c.torsionDeviations(), Fluctuation: rootMeanSquare(c.fluctuations()),
		Ensembles:            []Summary{c.summary("md", c.own.Matrix), c.model.census.summary("generated", c.model.Matrix)},
		ComponentFluctuation: math.Sqrt(max(0, c.spread[0]+c.spread[1]) / float64(len(c.ca))),
	}
	if decoded.Rows > 0 {
		e, err := c.read(ctx, held(decoded), md.Sequence(decoded.Rows))
		if err != nil {
			return nil, p, err
		}
		sums := newCensus(c.anatomy)
		if err := sums.add(ctx, e.Matrix, c.origin); err != nil {
			return nil, p, err
		}
		p.Ensembles = append(p.Ensembles, sums.summary("decoder", e.Matrix))
	}
	if p.Coordinates, err = c.components(); err != nil {
		return nil, p, err
	}
	p.Convergence, err = c.convergence(ctx, d.Frames.Runs)
	return c.figures, p, err
}

func rootMeanSquare(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v * v
	}
	return math.Sqrt(sum / float64(len(values)))
}

func (c comparison) residues() []Residue {
	all := make([]Residue, len(c.Residues))
	for i, r := range c.Residues {
		distance := func(e *ensemble) float32 { return float32(rootMean(e.misplaced[r.First:r.End])) }
		all[i] = Residue{r.String(), r.Chain, r.Number + r.Insertion, r.End - r.First, Deviation{distance(c.model), distance(c.floor)}}
	}
	return all
}

func (c comparison) torsionDeviations() []Torsion {
	all := make([]Torsion, len(c.torsions))
	for i, t := range c.anatomy.torsions {
		divergence := func(e *ensemble) float32 { return float32(JSD(&c.torsions[i], &e.census.torsions[i])) }
		all[i] = Torsion{t.Kind.String(), t.Residue, Deviation{divergence(c.model), divergence(c.floor)}}
	}
	return all
}

func (c comparison) components() (Projection, error) {
	model, err := c.project(c.model.Matrix)
	scale, total := float32(1/math.Sqrt(float64(len(c.ca)))), 1e-30
	for i := range c.products.Rows {
		total += float64(c.products.Row(i)[i])
	}
	return Projection{"CA atoms", [2]float64{c.spread[0] / total, c.spread[1] / total}, inPlane(c.other, scale), inPlane(model, scale)}, err
}

func (p *census) summary(name string, structures linalg.Matrix) Summary {
	s, rmsf := Summary{Name: name, Histograms: p.torsions, Ramachandran: p.ramachandran(structures)}, p.fluctuations()
	for i, r := range p.Residues {
		var alpha *float32
		if atom := p.Find(i, "CA"); atom >= 0 {
			alpha = new(float32(rmsf[atom]))
		}
		s.AlphaRMSF, s.AtomRMSF = append(s.AlphaRMSF, alpha), append(s.AtomRMSF, float32(rootMeanSquare(rmsf[r.First:r.End])))
	}
	return s
}

// ramachandran pairs each residue's φ with its own ψ. A residue that lacks either has no cells.
func (a *anatomy) ramachandran(structures linalg.Matrix) [][][3]int {
	cells, phis := slices.Repeat([][][3]int{{}}, len(a.Residues)), map[int][4]int{}
	for _, t := range a.torsions { // every φ comes before every ψ
		if t.Kind == md.Phi {
			phis[t.Residue] = t.Atoms
		}
		phi, paired := phis[t.Residue]
		if t.Kind != md.Psi || !paired {
			continue
		}
		counts := map[int]int{}
		for f := range structures.Rows {
			row := geom.AngleBin(geom.Dihedral(structures.Row(f), phi), Bins)
			column := geom.AngleBin(geom.Dihedral(structures.Row(f), t.Atoms), Bins)
			counts[Bins*row+column]++
		}
		for _, cell := range slices.Sorted(maps.Keys(counts)) {
			cells[t.Residue] = append(cells[t.Residue], [3]int{cell / Bins, cell % Bins, counts[cell]})
		}
	}
	return cells
}
