package metrics

import (
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAFigureIsShownWithTheDigitsThatItNeeds(t *testing.T) {
	for value, want := range map[float64]string{
		0:        "0",
		1000:     "1000",
		0.123456: "0.1235",
		-12.3456: "-12.35",
		-3e-5:    "-3.0e-05",
		2e7:      "2.0e+07",
	} {
		Equal(t, "text", Figures{"x": value}.Text("x"), want)
	}
	Equal(t, "a figure that is not defined", Figures{}.Text("x"), "-")
}

func TestAUnitIsFoundBehindPrefixes(t *testing.T) {
	for name, want := range map[string]string{
		"rmwd":                "Å",
		"score.held_out.rmwd": "Å",
		"decoder.mse":         "Å²",
		"dihedral_mse":        "rad²",
		"novelty":             "",
		"my_rmwd":             "",
	} {
		Equal(t, name, UnitOf(name), want)
	}
}

func TestEnergyMatchesThePaper(t *testing.T) {
	const gpuHours = 30_000
	figures := UsualPower.Energy(0, gpuHours*3600)
	checkFigures(t, Tolerance{Rel: 0.01}, figures, Figures{"kwh": 10_920, "co2_kg": 4800})
}
