package formats

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// jsonResidue returns a member of a my_protein.json.
func jsonResidue(number int, frames string) string {
	return fmt.Sprintf(`"%d": {"heavy_atom_coords_per_frame": [%s], "x": [null]}`, number, frames)
}

func jsonObject(members ...string) string { return "{" + strings.Join(members, ", ") + "}" }

func TestResidueJSONFaultsNameThePlace(t *testing.T) {
	good := jsonResidue(1, `[[1,2,3]]`)
	cases := []struct {
		text string
		want []string
	}{
		{"{" + good, []string{"cut short"}},
		{
			jsonObject(jsonResidue(1, `[[1,2,3]], [[1,2,3],[4,5,6]]`)),
			[]string{"/1/", "2 atoms in frame 2"},
		},
		{jsonObject(good, jsonResidue(2, ``)), []string{`"/2"`, "0 frames"}},
		{jsonObject(jsonResidue(1, `[[1,2]]`)), []string{"three coordinates"}},
		{
			jsonObject(jsonResidue(1, `[[1,2,NaN]]`)),
			[]string{"byte", "not valid JSON", "export the file again"},
		},
		{jsonObject(good, good), []string{"duplicate"}},
		{`{"0": {"backbone": [0, 1]}}`, []string{"condensed_residues.json"}},
		{`[]`, []string{"my_protein.json"}},
	}
	dir := t.TempDir()
	for _, c := range cases {
		_, err := readAll(Write(t, dir, "in.json", c.text))
		Refused(t, err, append(c.want, "in.json")...)
	}
}
