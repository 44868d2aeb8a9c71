package periodic

import "github.com/ldfpg/ldfpg/internal/geom"

// checksPerFrame bounds the work on a solvent with hundreds of guests, which are checked in turn.
const checksPerFrame = 4

// Watch counts how often some small molecules, the guests, are away from every image of a host.
// That tells a bound molecule from one that floats in the solvent.
type Watch struct {
	Guests []Guest
	Host   []int // its atoms in the stored frame
	next   int   // the guest whose turn it is
}

// Guest is one molecule under a Watch.
type Guest struct {
	Atoms  []int // in the mended frame
	Checks int   // the frames in which it had its turn
	Away   int   // those of them in which it was not near the host
	// hostAtom is where in Host the search starts, which is where it last succeeded.
	hostAtom int
}

// Observe checks the next few guests in the mended frame x.
func (w *Watch) Observe(x []float32, stored Stored) {
	for range min(checksPerFrame, len(w.Guests)) {
		guest := &w.Guests[w.next]
		w.next = (w.next + 1) % len(w.Guests)
		guest.Checks++
		if !w.nearHost(guest, x, stored) {
			guest.Away++
		}
	}
}

func (w *Watch) nearHost(guest *Guest, x []float32, stored Stored) bool {
	images := NewLattice(stored.Cell)
	for range w.Host {
		host := stored.At(w.Host[guest.hostAtom])
		for _, atom := range guest.Atoms {
			if images.Between(host, geom.At(x, atom)) < nearDistance {
				return true
			}
		}
		guest.hostAtom = (guest.hostAtom + 1) % len(w.Host)
	}
	return false
}
