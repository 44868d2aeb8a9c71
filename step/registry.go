package step

import (
	"fmt"
	"maps"
	"slices"
)

// Registry holds steps by name.
type Registry map[string]*Step

// NewRegistry refuses two steps of one name.
func NewRegistry(steps ...*Step) (Registry, error) {
	r := Registry{}
	for _, s := range steps {
		if r[s.Name] != nil {
			return nil, fmt.Errorf("two steps are named %q; rename one", s.Name)
		}
		r[s.Name] = s
	}
	return r, nil
}

// Names returns the steps' names in order.
func (r Registry) Names() []string { return slices.Sorted(maps.Keys(r)) }
