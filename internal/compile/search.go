package compile

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
)

func (b *builder) addSearch(round *plan.Round, written *spec.Search) error {
	if written == nil {
		return nil
	}
	round.Search = &plan.Search{
		Sampler: plan.Sampler{Method: written.Method, Seed: written.Seed},
		Trials:  written.Trials,
	}
	var faults []error
	for _, dimension := range written.Space {
		faults = append(faults, b.addDimension(round.Search, dimension))
	}
	return errors.Join(faults...)
}

func (b *builder) addDimension(search *plan.Search, written spec.Dimension) error {
	options, err := b.addAxis(written.Options)
	if err != nil {
		return err
	}
	patches := slices.Concat(options...)
	dimension := plan.Dimension{Options: len(options)}
	if written.Range {
		low, high := b.plan.Patches[patches[0]], b.plan.Patches[patches[1]]
		dimension, err = b.rangeOf(written, low, high)
		if err != nil {
			return err
		}
	}
	search.Space = append(search.Space, dimension)
	search.Patches = append(search.Patches, patches)
	return nil
}

// rangeOf returns the range between the values of two patches. It is of whole numbers for a
// parameter of that type, and for an untyped one whose ends are both written as such.
func (b *builder) rangeOf(written spec.Dimension, low, high plan.Patch) (plan.Dimension, error) {
	writtenLow, writtenHigh := written.Options[0][0], written.Options[1][0]
	t := b.spec.Find(low.Edits[0].Label)
	_, param, err := b.editOf(t, writtenLow.Setting)
	if err != nil {
		return plan.Dimension{}, err
	}

	dimension := plan.Dimension{Low: numberOf(low), High: numberOf(high), Log: written.Log}
	zero := reflect.Zero(param.Type)
	switch {
	case zero.CanInt():
		dimension.Whole = true
	case param.Type.Kind() == reflect.Interface:
		ends := writtenLow.Value.Text() + writtenHigh.Value.Text()
		dimension.Whole = !strings.ContainsAny(ends, ".eE")
	case !zero.CanFloat():
		return plan.Dimension{}, writtenLow.Label.Errorf(
			"%s is not a number, so it has no range; list its values", low.Name)
	}
	return dimension, nil
}

// numberOf returns the value of one end of a range, which the spec has checked to be a number.
func numberOf(end plan.Patch) float64 {
	number, _ := strconv.ParseFloat(plan.Show(end.Shown), 64)
	return number
}
