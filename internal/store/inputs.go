package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

func folderOfInput(f step.File) string { return inputFolder + "/" + f.SHA256 }

// inputName keeps the name's ending, by which steps know a format. A key must be UTF-8.
func inputName(f step.File) string { return strings.ToValidUTF8(path.Base(f.Name), "_") }

// SendInput stores one of the user's files, for workers that do not share its file system.
func (s *Store) SendInput(ctx context.Context, f step.File) error {
	stored, err := s.List(ctx, folderOfInput(f))
	if err != nil || slices.ContainsFunc(stored, func(o Object) bool { return path.Base(o.Key) == inputName(f) }) {
		return err
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return step.BadInput("%w; put the file back, or run the spec anew", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	key := folderOfInput(f) + "/" + inputName(f)
	err = s.Put(ctx, key, file, info.Size())
	if changed := CheckUnchanged(f); changed != nil {
		return errors.Join(changed, s.Delete(ctx, key))
	}
	return err
}

// CheckUnchanged makes sure that one of the user's files is still what was planned with.
func CheckUnchanged(f step.File) error {
	if digest, _, err := DigestFile(f.Path); err != nil || digest != f.SHA256 {
		return step.BadInput("%s changed after the run was planned; run the command again, on a copy if a simulation is still writing to it", f.Path)
	}
	return nil
}

// FetchInput is the inverse of SendInput. It deletes a damaged copy, so that the next submission sends a new one.
func (s *Store) FetchInput(ctx context.Context, f step.File) (step.File, Local, error) {
	name := inputName(f)
	if err := checkKey(folderOfInput(f) + "/" + name); err != nil {
		return f, Local{}, err
	}
	local, err := s.fetch(ctx, folderOfInput(f), []File{{Name: name, SHA256: f.SHA256}})
	if errors.Is(err, ErrDamaged) {
		err = errors.Join(step.Permanent(fmt.Errorf("%w; submit the run again", err)), s.Delete(ctx, folderOfInput(f)+"/"+name))
	}
	f.Path = filepath.Join(local.Dir, name)
	return f, local, err
}
