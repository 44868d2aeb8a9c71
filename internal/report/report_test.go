package report

import (
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/metrics"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

func TestThePageShowsScoresAndCurvesAndKeepsTextAsText(t *testing.T) {
	r := Report{
		Figures: metrics.Figures{"rmwd": 0.1234, "md.held_out.rmwd": 0.4321},
		Trainings: []Training{
			{Name: "<script>", Curve: []train.Point{{Step: 1, Train: 5, HeldOut: 6}, {Step: 2, Train: 0.01, HeldOut: 0.02}}},
			{Name: "one point", Curve: []train.Point{{Step: 1}}},
		},
	}
	page := string(Must(r.HTML())(t))
	Mentions(t, page, "0.1234", "0.4321", "&lt;script&gt;")
	Equal(t, "plots", strings.Count(page, "data:image/svg"), 2)
	Equal(t, "outside addresses", strings.Count(page, "http://")+strings.Count(page, "https://"), 0)
}
