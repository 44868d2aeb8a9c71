package md

import "io"

// models is what the PDB and mmCIF decoders share: both list every atom anew in each model.
type models struct {
	model Topology // the one being read
	atoms int      // in the first
}

func (m *models) begin(f *Frame) {
	m.model, f.XYZ = Topology{m.model.Atoms[:0], m.model.Residues[:0]}, f.XYZ[:0]
}

func (m *models) names() *Topology { return &m.model }

// end closes a model. Where the file ends with it, only its count of atoms shows whether it is whole.
func (m *models) end(last bool) error {
	switch n := len(m.model.Atoms); {
	case n == 0:
		return io.EOF
	case last && n < m.atoms:
		return io.ErrUnexpectedEOF
	case m.atoms == 0:
		m.atoms = n
	}
	return nil
}
