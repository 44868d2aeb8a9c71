package e2e

import (
	"regexp"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Each test in this file is a list of commands in testdata/scripts.

func TestBadInputIsRefusedBeforeAnythingTrains(t *testing.T) {
	topology, trajectory := Example(t)
	pdb := string(Read(t, topology))
	xtc := string(Read(t, trajectory))
	lastResidue := regexp.MustCompile(`(?m)^ATOM .* SER A  20.*\n`)
	RunScript(t, "bad-input", map[string]string{
		"topology.pdb": pdb,
		"fewer.pdb":    lastResidue.ReplaceAllString(pdb, ""),
		"cut.xtc":      xtc[:len(xtc)/2+3],
	})
}

func TestWhatCannotWorkIsRefusedWhilePlanning(t *testing.T) {
	RunScript(t, "cannot-work", nil)
}

func TestNoCommandReplacesAFileOfTheUsers(t *testing.T) {
	RunScript(t, "users-files", nil)
}

func TestOnlyAnInputThatResultsWouldReplaceIsRefused(t *testing.T) {
	RunScript(t, "input-among-results", nil)
}

func TestAFolderHoldsOneRunsFiles(t *testing.T) {
	RunScript(t, "one-run-a-folder", nil)
}

func TestACopyOfAFoldersVisibleFilesIsRecognised(t *testing.T) {
	RunScript(t, "copied-folder", nil)
}

func TestANamedSecretReachesItsCommandAndNothingThatIsStored(t *testing.T) {
	RunScript(t, "named-secret", nil)
}

func TestACommandGetsQuotedTextAndOddNamesAgainFromTheResolvedSpec(t *testing.T) {
	RunScript(t, "resolved-spec", nil)
}

func TestACommandsOddOutputIsReportedAtOnce(t *testing.T) {
	RunScript(t, "odd-output", nil)
}
