package md

import (
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Summary says what a fit would train on, and what it leaves out.
type Summary struct {
	Frames            int          `json:"frames"`
	HeldOutFrames     int          `json:"held_out_frames"`
	Runs              []Run        `json:"runs"`
	Atoms             int          `json:"atoms"`
	ProteinResidues   int          `json:"protein_residues"`
	ProteinHeavyAtoms int          `json:"protein_heavy_atoms"`
	Chains            []Chain      `json:"chains"`
	CrossLinks        []string     `json:"cross_links,omitempty"`
	LeftOut           []LeftOut    `json:"left_out,omitempty"`
	FirstFrame        FrameSummary `json:"first_frame,omitzero"`
	LastFrame         FrameSummary `json:"last_frame,omitzero"`
}

// Chain is a stretch of residues joined by peptide bonds.
type Chain struct {
	Number   int    `json:"number"` // for Selection; the same on either side of a break
	First    string `json:"first"`
	Last     string `json:"last"`
	Residues int    `json:"residues"`
}

// LeftOut counts the atoms of one kind that are not trained on.
type LeftOut struct {
	Name   string `json:"name"`
	Atoms  int    `json:"atoms"`
	Reason string `json:"reason"`
}

// FrameSummary describes the protein in one frame, made whole.
type FrameSummary struct {
	Gyration float64 `json:"rg"`
}

// Summarise reads every frame, and so meets every fault that a fit would.
// Of a topology without coordinates it gives what the names show, and no frames.
func (s *System) Summarise(ctx context.Context, options Scan) (*Summary, error) {
	summary := &Summary{
		Runs:              []Run{},
		Atoms:             len(s.All.Atoms),
		ProteinResidues:   len(s.Heavy.Residues),
		ProteinHeavyAtoms: len(s.Kept),
		LeftOut:           s.leftOut(),
	}
	if s.lacksFrames(options) {
		summary.Chains = s.listChains(s.intake().EndsChain)
		return summary, nil
	}
	counts := s.newTally(options)
	err := s.Visit(ctx, options, func(trajectory int, x []float32) error {
		counts.add(trajectory, x)
		summary.addFrame(s, x)
		return nil
	})
	// After a fault, the summary of the frames before it is returned with the error.
	holdOut(counts.trajectories)
	summary.Runs = counts.trajectories
	for _, trajectory := range summary.Runs {
		summary.HeldOutFrames += trajectory.HeldOut
	}
	if err != nil {
		return summary, err
	}
	return summary, counts.judgeRepeats()
}

// addFrame takes the chains and the cross-links from the first frame.
func (s *Summary) addFrame(system *System, x []float32) {
	s.Frames++
	s.LastFrame = FrameSummary{Gyration: geom.Gyration(x)}
	if s.Frames > 1 {
		return
	}
	s.FirstFrame = s.LastFrame
	protein := NewProtein(system.Heavy, x)
	s.Chains = system.listChains(protein.endsChain)
	s.CrossLinks = protein.describeCrossLinks()
}

func (s *System) listChains(endsChain func(residue int) bool) []Chain {
	var chains []Chain
	first := 0
	for last, residue := range s.Heavy.Residues {
		if !endsChain(last) {
			continue
		}
		chains = append(chains, Chain{
			Number:   s.chains[first],
			First:    s.Heavy.Residues[first].String(),
			Last:     residue.String(),
			Residues: last - first + 1,
		})
		first = last + 1
	}
	return chains
}

func (p *Protein) describeCrossLinks() []string {
	var links []string
	for _, bond := range p.Bonds {
		from, to := p.Atoms[bond[0]], p.Atoms[bond[1]]
		isPeptide := from.Name == "C" && to.Residue == from.Residue+1
		if from.Residue != to.Residue && !isPeptide {
			links = append(links, p.Describe(bond[0])+" to "+p.Describe(bond[1]))
		}
	}
	return links
}

// leftOut counts the atoms that are not kept by kind, in the order in which the kinds first appear.
func (s *System) leftOut() []LeftOut {
	var kinds []LeftOut
	positions := map[LeftOut]int{} // from a kind, with no count of atoms, to its place in kinds
	for r, residue := range s.All.Residues {
		isProtein := s.All.chemistry().IsProtein(r)
		for atom := residue.First; atom < residue.End; atom++ {
			if _, kept := slices.BinarySearch(s.Kept, atom); kept {
				continue
			}
			kind := LeftOut{Name: residue.Name, Reason: "not an amino acid or a cap"}
			if isProtein {
				kind = s.All.whyProteinIsLeftOut(atom)
			}
			if _, known := positions[kind]; !known {
				positions[kind] = len(kinds)
				kinds = append(kinds, kind)
			}
			kinds[positions[kind]].Atoms++
		}
	}
	return kinds
}

func (t *Topology) whyProteinIsLeftOut(atom int) LeftOut {
	if t.chemistry().IsHeavy(atom) {
		return LeftOut{Name: "the protein", Reason: "outside the chosen chains and residues"}
	}
	return LeftOut{Name: "the protein", Reason: "hydrogens or massless sites"}
}
