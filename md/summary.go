package md

import (
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Summary says what a scan would train on, and what it leaves out.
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
	Number   int    `json:"number"` // for Selection; stretches on either side of a break share it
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
func (s *System) Summarise(ctx context.Context, scan Scan) (*Summary, error) {
	sum := &Summary{
		Runs: make([]Run, len(s.Files(scan))), Atoms: len(s.All.Atoms), LeftOut: s.leftOut(),
		ProteinResidues: len(s.Heavy.Residues), ProteinHeavyAtoms: len(s.Kept),
	}
	if s.lacksFrames(scan) {
		sum.Runs = []Run{}
		sum.listChains(s, func(r int) bool { return r == len(s.chains)-1 || s.chains[r+1] != s.chains[r] })
		return sum, nil
	}
	var seen fingerprints
	err := s.Visit(ctx, scan, func(run int, x []float32) error {
		seen.add(x)
		sum.Runs[run].Frames++
		sum.LastFrame = FrameSummary{geom.Gyration(x)}
		if sum.Frames++; sum.Frames == 1 {
			sum.FirstFrame = sum.LastFrame
			p := NewProtein(s.Heavy, x)
			sum.listChains(s, p.endsChain)
			sum.listCrossLinks(p)
		}
		return nil
	})
	holdOut(sum.Runs)
	for _, run := range sum.Runs {
		sum.HeldOutFrames += run.HeldOut
	}
	if err != nil {
		return sum, err
	}
	return sum, seen.judge(s.Files(scan), sum.Runs, scan)
}

func (s *Summary) listChains(system *System, endsChain func(residue int) bool) {
	first := 0
	residues := system.Heavy.Residues
	for r, residue := range residues {
		if endsChain(r) {
			chain := Chain{system.chains[first], residues[first].String(), residue.String(), r + 1 - first}
			s.Chains = append(s.Chains, chain)
			first = r + 1
		}
	}
}

func (s *Summary) listCrossLinks(p *Protein) {
	for _, b := range p.Bonds {
		from, to := p.Atoms[b[0]], p.Atoms[b[1]]
		if peptide := to.Residue == from.Residue+1 && from.Name == "C"; from.Residue != to.Residue && !peptide {
			s.CrossLinks = append(s.CrossLinks, p.Describe(b[0])+" to "+p.Describe(b[1]))
		}
	}
}

func (s *System) leftOut() []LeftOut {
	var all []LeftOut
	positions := map[LeftOut]int{}
	for r, residue := range s.All.Residues {
		kind := LeftOut{Name: residue.Name, Reason: "not an amino acid or a cap"}
		protein := s.All.isProtein(r)
		if protein {
			kind = LeftOut{Name: "the protein", Reason: "hydrogens or massless sites"}
		}
		for i := residue.First; i < residue.End; i++ {
			if _, kept := slices.BinarySearch(s.Kept, i); kept {
				continue
			}
			kind := kind
			if protein && heavyElement(s.All.Atoms[i]) != "" {
				kind.Reason = "outside the chosen chains and residues"
			}
			if _, known := positions[kind]; !known {
				positions[kind], all = len(all), append(all, kind)
			}
			all[positions[kind]].Atoms++
		}
	}
	return all
}
