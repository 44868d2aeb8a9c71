package metrics

import (
	"context"
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// Analysis is what a score holds besides single numbers.
type Analysis struct {
	Portrait
	Variables []Distribution `json:"variables"`
	Latents   []Projection   `json:"latent_pca"`
}

// Portrait is what lies behind an ensemble's figures, residue by residue. Lengths are in Å.
type Portrait struct {
	Residues  []Residue `json:"residues"`
	Torsions  []Torsion `json:"torsions"`
	Ensembles []Summary `json:"ensembles"` // md, generated and, if there is one, decoder
	// Coordinates are the CA atoms on MD's components, scaled so that a distance is an RMSD.
	Coordinates Projection  `json:"coordinate_pca"`
	Convergence Convergence `json:"convergence"`
	// The root mean square fluctuations of MD: of all atoms, and of the CA atoms within those two
	// components.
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
	// The rest are by residue. Ramachandran lists the φ bin, ψ bin and count of each visited cell.
	// For MD it counts the random sample, whose rare cells are as patchy as a perfect model's.
	Ramachandran [][][3]int `json:"ramachandran"`
	AlphaRMSF    []*float32 `json:"rmsf_ca"` // nil without a CA
	AtomRMSF     []float32  `json:"rmsf_atoms"`
}

// Portray is Score with a portrait. decoded holds the decoder's structures, if there are any.
func Portray(ctx context.Context, d *md.Dataset, generated *Sample, decoded linalg.Matrix) (Figures, Portrait, error) {
	c, err := compareWithAll(ctx, d, generated)
	if err != nil {
		return nil, Portrait{}, err
	}
	summaries, err := c.summaries(ctx, decoded)
	if err != nil {
		return nil, Portrait{}, err
	}
	coordinates, err := c.components()
	if err != nil {
		return nil, Portrait{}, err
	}
	convergence, err := c.convergence(ctx, d.Frames.Runs)
	if err != nil {
		return nil, Portrait{}, err
	}
	varianceInPlane := max(0, c.variances[0]+c.variances[1])
	return c.figures, Portrait{
		Residues:             c.residueDeviations(),
		Torsions:             c.torsionDeviations(),
		Ensembles:            summaries,
		Coordinates:          coordinates,
		Convergence:          convergence,
		Fluctuation:          rootMeanSquare(c.fluctuations()),
		ComponentFluctuation: math.Sqrt(varianceInPlane / float64(len(c.ca))),
	}, nil
}

// deviation measures the generated ensemble and the MD frames beside it in the same way.
func (c *comparison) deviation(measure func(*ensemble) float64) Deviation {
	return Deviation{Model: float32(measure(c.model)), Floor: float32(measure(c.floor))}
}

func (c *comparison) residueDeviations() []Residue {
	all := make([]Residue, len(c.Residues))
	for i, residue := range c.Residues {
		distance := func(e *ensemble) float64 { return rootMean(e.misplaced[residue.First:residue.End]) }
		all[i] = Residue{
			Label:    residue.String(),
			Chain:    residue.Chain,
			Number:   residue.Number + residue.Insertion,
			Atoms:    residue.End - residue.First,
			Position: c.deviation(distance),
		}
	}
	return all
}

func (c *comparison) torsionDeviations() []Torsion {
	all := make([]Torsion, len(c.torsions))
	for i, torsion := range c.torsions {
		fromMD := func(e *ensemble) float64 { return JSD(&c.histograms[i], &e.census.histograms[i]) }
		all[i] = Torsion{
			Kind:       torsion.Kind.String(),
			Residue:    torsion.Residue,
			Divergence: c.deviation(fromMD),
		}
	}
	return all
}

// components returns MD's sample and the generated ensemble on MD's two largest motions.
func (c *comparison) components() (Projection, error) {
	generated, err := c.project(c.model.Matrix)
	if err != nil {
		return Projection{}, err
	}
	totalVariance := leastVariance
	for i := range c.alphaCovariance.Rows {
		totalVariance += float64(c.alphaCovariance.Row(i)[i])
	}
	toRMSD := float32(1 / math.Sqrt(float64(len(c.ca))))
	return Projection{
		Part:      "CA atoms",
		Explained: [2]float64{c.variances[0] / totalVariance, c.variances[1] / totalVariance},
		MD:        inPlane(c.projected, toRMSD),
		Generated: inPlane(generated, toRMSD),
	}, nil
}

// summaries describes MD, the generated ensemble and, if there are any, the decoded structures.
func (c *comparison) summaries(ctx context.Context, decoded linalg.Matrix) ([]Summary, error) {
	all := []Summary{
		c.summary("md", c.own.Matrix),
		c.model.census.summary("generated", c.model.Matrix),
	}
	if decoded.Rows == 0 {
		return all, nil
	}
	superposed, err := c.read(ctx, inMemory(decoded), md.Sequence(decoded.Rows))
	if err != nil {
		return nil, err
	}
	sums, err := c.censusOf(ctx, superposed.Matrix)
	if err != nil {
		return nil, err
	}
	return append(all, sums.summary("decoder", superposed.Matrix)), nil
}

// summary needs structures for the Ramachandran maps, since a census counts each angle alone.
func (c *census) summary(name string, structures linalg.Matrix) Summary {
	s := Summary{
		Name:         name,
		Histograms:   c.histograms,
		Ramachandran: c.ramachandran(structures),
		AlphaRMSF:    make([]*float32, len(c.Residues)),
		AtomRMSF:     make([]float32, len(c.Residues)),
	}
	rmsf := c.fluctuations()
	for i, residue := range c.Residues {
		if alpha := c.Find(i, "CA"); alpha >= 0 {
			s.AlphaRMSF[i] = new(float32(rmsf[alpha]))
		}
		s.AtomRMSF[i] = float32(rootMeanSquare(rmsf[residue.First:residue.End]))
	}
	return s
}

// ramachandran pairs each residue's φ with its own ψ. A residue that lacks either has no cells.
func (a *anatomy) ramachandran(structures linalg.Matrix) [][][3]int {
	cells := make([][][3]int, len(a.Residues))
	for residue := range cells {
		cells[residue] = [][3]int{} // JSON would write nil as null
	}
	phis := map[int][4]int{}
	for _, torsion := range a.torsions { // every φ comes before every ψ
		switch torsion.Kind {
		case md.Phi:
			phis[torsion.Residue] = torsion.Atoms
		case md.Psi:
			if phi, ok := phis[torsion.Residue]; ok {
				cells[torsion.Residue] = visitedCells(structures, phi, torsion.Atoms)
			}
		}
	}
	return cells
}

// visitedCells returns the φ bin, ψ bin and count of each cell that a structure is in, in order.
func visitedCells(structures linalg.Matrix, phi, psi [4]int) [][3]int {
	var counts [Bins][Bins]int
	for f := range structures.Rows {
		x := structures.Row(f)
		phiBin := geom.AngleBin(geom.Dihedral(x, phi), Bins)
		psiBin := geom.AngleBin(geom.Dihedral(x, psi), Bins)
		counts[phiBin][psiBin]++
	}
	var cells [][3]int
	for phiBin := range counts {
		for psiBin, count := range counts[phiBin] {
			if count > 0 {
				cells = append(cells, [3]int{phiBin, psiBin, count})
			}
		}
	}
	return cells
}
