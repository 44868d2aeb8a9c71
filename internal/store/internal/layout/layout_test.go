package layout_test

import (
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestOnlyTheProgramsNamesHaveAnOwner(t *testing.T) {
	const run = "tuned-0123abcd"
	address := strings.Repeat("a", 64)
	other := strings.Repeat("b", 64)
	token := strings.Repeat("T", 26)
	checkpoint := "000000000040-1500-" + other + ".safetensors"
	owners := map[string]string{
		layout.ManifestKey(address):                                 address,
		layout.LineageKey(address):                                  address,
		layout.AttemptFolder(address, "ANATTEMPT234") + "/a/b\nc":   address,
		"checkpoints/" + address + "/" + checkpoint:                 address,
		"checkpoints/" + address + "/look-" + other + "-1e-05":      address,
		"kept/" + address + "/-1/" + checkpoint:                     address,
		"leases/" + address + ".2":                                  address,
		"leases/probe-" + token:                                     "probe-" + token,
		"pending/" + token:                                          token,
		"names/best.v2.json":                                        "best.v2",
		"failures/" + run + "/" + other + ".json":                   run,
		"logs/" + run + "/20260101T120000.000000-bbbbbbbbbbbb.json": run,

		layout.MarkerKey:                      "",
		"artifacts/" + address + "/notes.txt": "",
		"checkpoints/" + address + "/mine":    "",
		"runs/2024.json":                      "",
		"runs/._" + run + ".json":             "",
		"thesis/" + address + ".json":         "",
	}
	for key, want := range owners {
		Equal(t, "the owner of "+key, layout.OwnerOf(key), want)
	}
}
