package store

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// The folders of a store.
const (
	artifactFolder   = "artifacts"
	checkpointFolder = "checkpoints"
	keptFolder       = "kept"
	inputFolder      = "inputs"
	nameFolder       = "names"
	planFolder       = "plans"
	runFolder        = "runs"
	failureFolder    = "failures"
	progressFolder   = "progress"
	pulseFolder      = "pulses"
	logFolder        = "logs"
	searchFolder     = "searches"
	leaseFolder      = "leases"
	holdFolder       = "holds"
	pendingFolder    = "pending"
)

// The parts of the names that the program gives.
const (
	digestForm     = `[0-9a-f]{64}`
	tokenForm      = `[A-Z2-7]{26}`
	attemptForm    = `[A-Z2-7]{12}`
	runForm        = `[A-Za-z0-9_-]{1,40}-[0-9a-f]{8}`
	checkpointForm = `[0-9]{12}-[0-9]+-` + digestForm + `\.safetensors`
	lookForm       = `look-` + digestForm + `-[0-9.e-]+`
)

// forms has, for each folder, the names that the program writes there. The first group is what the object belongs to.
// A store may lie in a folder that holds other things too, so nothing of another form is ever read or deleted.
var forms = map[string]*regexp.Regexp{
	artifactFolder:   form(`(` + digestForm + `)/(?:manifest\.json|lineage\.json|` + attemptForm + `/(?s:.+))`),
	checkpointFolder: form(`(` + digestForm + `)/(?:` + checkpointForm + `|` + lookForm + `)`),
	keptFolder:       form(`(` + digestForm + `)/-?[0-9]+/` + checkpointForm),
	inputFolder:      form(`(` + digestForm + `)/[^/]+`),
	nameFolder:       form(`(` + nameForm + `)\.json`),
	planFolder:       form(`(` + digestForm + `)\.json`),
	runFolder:        form(`(` + runForm + `)\.json`),
	failureFolder:    form(`(` + runForm + `)/` + digestForm + `\.json`),
	progressFolder:   form(`(` + runForm + `)/` + digestForm + `\.json`),
	pulseFolder:      form(`(` + runForm + `)\.json`),
	logFolder:        form(`(` + runForm + `)/[0-9]{8}T[0-9]{6}\.[0-9]{6}-[0-9a-f]{12}\.json`),
	searchFolder:     form(`(` + digestForm + `)/[0-9]+\.json`),
	leaseFolder:      form(`(` + digestForm + `|probe-` + tokenForm + `)(?:\.[0-9]+)?`),
	holdFolder:       form(`(` + tokenForm + `)\.json`),
	pendingFolder:    form(`(` + tokenForm + `)`),
}

func form(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern + `$`) }

// ownerOf returns a key's top folder, and the address, run or other thing that it belongs to.
// The owner is empty if the program gives no such name.
func ownerOf(key string) (folder, owner string) {
	folder, rest, _ := strings.Cut(key, "/")
	if forms[folder] == nil {
		return folder, ""
	}
	match := forms[folder].FindStringSubmatch(rest)
	if match == nil {
		return folder, ""
	}
	return folder, match[1]
}

// listOwn lists the objects under a folder whose names the program gave.
func (s *Store) listOwn(ctx context.Context, folder string) ([]Object, error) {
	objects, err := s.List(ctx, folder)
	return slices.DeleteFunc(objects, func(o Object) bool {
		_, owner := ownerOf(o.Key)
		return owner == ""
	}), err
}

// markerKey is the object that says that a place is a store.
const markerKey = "ldfpg-store.json"

func (s *Store) mark(ctx context.Context) error {
	_, err := s.read(ctx, markerKey)
	if !missing(err) {
		return err
	}
	err = s.Create(ctx, markerKey, []byte(`{"format":1}`+"\n"))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// recognise refuses a place that is no store. A store without a marker is known by its plans or manifests.
func (s *Store) recognise(ctx context.Context) error {
	err := s.readRecord(ctx, markerKey, &struct{}{})
	if !missing(err) && !errors.Is(err, ErrDamaged) {
		return err
	}
	plans, err := s.listOwn(ctx, planFolder)
	if err != nil {
		return err
	}
	addresses, err := s.Addresses(ctx)
	if err != nil {
		return err
	}
	var keys []string
	for _, o := range plans {
		keys = append(keys, o.Key)
	}
	for _, address := range addresses {
		keys = append(keys, manifestKey(address))
	}
	for _, key := range keys {
		var record struct{ Format int }
		if s.readRecord(ctx, key, &record) == nil && record.Format > 0 {
			return nil
		}
	}
	return step.BadInput("%s is not a store of ldfpg, so nothing in it was touched; "+
		"go to the folder where your runs were started, or name their store with --store", s.Location)
}
