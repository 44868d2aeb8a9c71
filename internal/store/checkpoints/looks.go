package checkpoints

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

// Look is a training that stops early, at a share of its length. It has checkpoints at an address
// of its own, from which a longer look or the whole training can go on.
type Look struct {
	Address string
	Share   float64
}

// lookName is the name of the empty object that notes a look.
const lookName = "look-%64s-%g"

// NoteLook records a look among the checkpoints at the address of the whole training.
func (s *Store) NoteLook(ctx context.Context, whole string, look Look) error {
	name := fmt.Sprintf(lookName, look.Address, look.Share)
	return bucket.Write(ctx, s.objects, folderOf(whole)+"/"+name, nil)
}

// LooksBefore returns the looks at a training that do less than a share of it, the longest first.
func (s *Store) LooksBefore(ctx context.Context, whole string, share float64) ([]Look, error) {
	listed, err := s.objects.ListOwn(ctx, folderOf(whole))
	if err != nil {
		return nil, err
	}
	var looks []Look
	for _, object := range listed {
		var look Look
		_, err := fmt.Sscanf(path.Base(object.Key), lookName, &look.Address, &look.Share)
		if err != nil {
			continue // It is a checkpoint.
		}
		if look.Share < share {
			looks = append(looks, look)
		}
	}
	slices.SortFunc(looks, func(a, b Look) int { return cmp.Compare(b.Share, a.Share) })
	return looks, nil
}
