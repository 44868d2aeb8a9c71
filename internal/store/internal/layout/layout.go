// Package layout says which objects a store has: its folders, and the names in each.
// docs/formats.md describes them.
package layout

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

// MarkerKey is the object that says that a place is a store.
const MarkerKey = "ldfpg-store.json"

// The folders of a store.
const (
	Artifacts   = "artifacts"
	Checkpoints = "checkpoints"
	Kept        = "kept"
	Inputs      = "inputs"
	Names       = "names"
	Plans       = "plans"
	Runs        = "runs"
	Failures    = "failures"
	Progress    = "progress"
	Pulses      = "pulses"
	Logs        = "logs"
	Searches    = "searches"
	Leases      = "leases"
	Holds       = "holds"
	Pending     = bucket.PendingFolder
)

// NameForm is the pattern of a name that people give to an artifact.
const NameForm = `[A-Za-z0-9][A-Za-z0-9_.-]{0,99}`

// The parts of the names that the program gives.
const (
	digestForm     = `[0-9a-f]{64}`
	tokenForm      = `[A-Z2-7]{26}`
	attemptForm    = `[A-Z2-7]{12}`
	runForm        = `[A-Za-z0-9_-]{1,40}-[0-9a-f]{8}`
	checkpointForm = `[0-9]{12}-[0-9]+-` + digestForm + `\.safetensors`
	lookForm       = `look-` + digestForm + `-[0-9.e-]+`
	logForm        = `[0-9]{8}T[0-9]{6}\.[0-9]{6}-[0-9a-f]{12}\.json`
)

// forms has, for each folder, the names that the program writes there. A store may lie in a folder
// that holds other things too, so nothing of another form is ever read or deleted.
var forms = map[string]*regexp.Regexp{
	Artifacts:   form(digestForm, `/(?:manifest\.json|lineage\.json|`+attemptForm+`/(?s:.+))`),
	Checkpoints: form(digestForm, `/(?:`+checkpointForm+`|`+lookForm+`)`),
	Kept:        form(digestForm, `/-?[0-9]+/`+checkpointForm),
	Inputs:      form(digestForm, `/[^/]+`),
	Names:       form(NameForm, `\.json`),
	Plans:       form(digestForm, `\.json`),
	Runs:        form(runForm, `\.json`),
	Failures:    form(runForm, `/`+digestForm+`\.json`),
	Progress:    form(runForm, `/`+digestForm+`\.json`),
	Pulses:      form(runForm, `\.json`),
	Logs:        form(runForm, `/`+logForm),
	Searches:    form(digestForm, `/[0-9]+\.json`),
	Leases:      form(digestForm+`|probe-`+tokenForm, `(?:\.[0-9]+)?`),
	Holds:       form(tokenForm, `\.json`),
	Pending:     form(tokenForm, ``),
}

// form matches a name that begins with its owner, and captures the owner.
func form(owner, rest string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + owner + `)` + rest + `$`)
}

// FolderOf returns a key's top folder.
func FolderOf(key string) string {
	folder, _, _ := strings.Cut(key, "/")
	return folder
}

// OwnerOf returns the address, run or other thing that an object belongs to.
// It is empty if the program gives no such name.
func OwnerOf(key string) string {
	folder, name, _ := strings.Cut(key, "/")
	pattern, known := forms[folder]
	if !known {
		return ""
	}
	match := pattern.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	return match[1]
}

var volatileFolders = []string{Leases, Holds, Progress, Pulses, Logs}

// IsVolatile reports whether an object speaks of a live process, and need not outlast a power cut.
func IsVolatile(key string) bool { return slices.Contains(volatileFolders, FolderOf(key)) }

// ManifestKey returns where an artifact's manifest is.
func ManifestKey(address string) string { return Artifacts + "/" + address + "/manifest.json" }

// LineageKey returns where the manifest of an artifact without its files is kept, for the lineage
// of what came from it.
func LineageKey(address string) string { return Artifacts + "/" + address + "/lineage.json" }

// AttemptFolder returns the folder with the files that one attempt wrote for an artifact.
func AttemptFolder(address, attempt string) string { return Artifacts + "/" + address + "/" + attempt }
