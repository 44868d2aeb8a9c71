package artifacts_test

import (
	"os"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// plannedFile writes one of the user's files, and returns it as a plan has it.
func plannedFile(t *testing.T, content string) step.File {
	path := Write(t, t.TempDir(), "md.xtc", content)
	return step.File{Path: path, Name: "md.xtc", SHA256: digest.Of([]byte(content))}
}

func TestADamagedInputIsDeletedSoThatItIsSentAgain(t *testing.T) {
	ctx := t.Context()
	s := storetest.InFolder(t)
	file := plannedFile(t, "frames")
	OK(t, s.Inputs.Send(ctx, file))
	buckettest.Put(t, s.Bucket(), "inputs/"+file.SHA256+"/md.xtc", "rotten")
	_, _, err := s.Inputs.Fetch(ctx, file)
	Refused(t, err, "damaged", "submit the run again")

	OK(t, s.Inputs.Send(ctx, file))
	OK(t, os.Remove(file.Path))
	fetched, local, err := s.Inputs.Fetch(ctx, file)
	OK(t, err)
	defer local.Close()
	Equal(t, "the content", string(Read(t, fetched.Path)), "frames")
}

func TestAnInputThatChangedAfterPlanningIsNotStored(t *testing.T) {
	s := storetest.InFolder(t)
	file := plannedFile(t, "frames")
	OK(t, os.WriteFile(file.Path, []byte("more frames"), 0o666))
	Refused(t, s.Inputs.Send(t.Context(), file), "changed after the run was planned")
	buckettest.CheckKeys(t, s.Bucket(), layout.Inputs)
}
