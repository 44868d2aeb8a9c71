package execstep

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAMaskHidesJustTheSecretsHoweverTheyAreWritten(t *testing.T) {
	Property(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{0,5}`), 0, 3).Draw(t, "secrets")
		writes := rapid.SliceOf(rapid.StringMatching(`[abc]{0,4}`)).Draw(t, "writes")
		var got strings.Builder
		m := newMasker(&got, secrets)
		for _, piece := range writes {
			Must(m.Write([]byte(piece)))(t)
		}
		OK(t, m.Close())

		whole := strings.Join(writes, "")
		visible := []byte(whole)
		for i := range whole {
			for _, secret := range secrets {
				if strings.HasPrefix(whole[i:], secret) {
					copy(visible[i:], strings.Repeat("*", len(secret)))
				}
			}
		}
		Equal(t, "what lies between the masks", betweenMasks(got.String()), betweenMasks(string(visible)))
	})
}

func betweenMasks(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '*' })
}
