package model

// Block is the shape of a pooled matrix.
type Block struct {
	Height int `json:"height" min:"1" max:"100000" doc:"rows (H), each from a run of consecutive atoms"`
	Width  int `json:"width" min:"1" max:"1024" doc:"columns (W), each from a run of embedding features"`
}

// Size returns how many numbers the matrix has.
func (b Block) Size() int { return b.Height * b.Width }

// LatentShape says how a frame's latent is made up.
type LatentShape struct {
	Block
	// PerResidue says that each row belongs to one residue.
	PerResidue bool `json:"per_residue,omitempty"`
	// Pose, if set, says that a row has that many numbers for its residue's place, and then its torsions.
	Pose int `json:"pose,omitempty"`
	// Torsions are the positions in the latent of those that exist. The rest of a row is zero.
	Torsions []int `json:"torsions,omitempty"`
	// Backbone and SideChain are set if the latent is these two sections, one after the other.
	Backbone  Block `json:"backbone,omitzero"`
	SideChain Block `json:"side_chain,omitzero"`
}

// The sections of a latent.
const (
	WholeLatent      = "all"
	BackboneSection  = "backbone"
	SideChainSection = "side_chain"
)

// Section returns where a section starts in the latent, and its shape.
func (l LatentShape) Section(name string) (offset int, shape Block) {
	switch name {
	case BackboneSection:
		return 0, l.Backbone
	case SideChainSection:
		return l.Backbone.Size(), l.SideChain
	}
	return 0, l.Block
}

// Shaped is embedded in the stored struct of a part that records the shape of its latents.
type Shaped struct {
	Latent LatentShape `note:"layout"`
}
