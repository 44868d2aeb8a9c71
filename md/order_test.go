package md

import (
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAtomsAreTakenByNameOnRequest(t *testing.T) {
	s := newScene(t, 3)
	topology := s.write(t, "top.pdb", s.frames[0])
	want := Must(visitAll(t, topology, Scan{Runs: []string{s.write(t, "usual.pdb", s.frames...)}}))(t)
	s.swap(s.Find(0, "OD1"), s.Find(0, "ND2"))
	s.swap(s.Find(8, "OD1"), s.Find(8, "OD2"))
	s.swap(s.Find(3, "CA"), s.Find(3, "CD1"))
	s.Atoms[s.Find(3, "CD1")].Name = "CD"
	scan := Scan{Runs: []string{s.write(t, "other.pdb", s.frames...)}, ByName: true}
	Equal(t, "frames", Must(visitAll(t, topology, scan))(t), want)
}
