package zarr_test

import (
	"fmt"
	"log"
	"os"

	"github.com/ldfpg/ldfpg/zarr"
)

type attributes struct {
	Unit string `json:"unit"`
}

// writePositions stores one point for each of three frames.
func writePositions(dir string) error {
	w, err := zarr.Create(dir, "frame", zarr.Axis{Name: "xyz", Size: 3})
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.Append([]float32{1, 2, 3, 4, 5, 6, 7, 8, 9}); err != nil {
		return err
	}
	return w.Finish(attributes{Unit: "angstrom"})
}

// printPositions reads the last frame and then the first.
func printPositions(dir string) error {
	array, err := zarr.Open(dir)
	if err != nil {
		return err
	}
	var stored attributes
	if err := array.Attributes(&stored); err != nil {
		return err
	}
	rows, err := array.Gather([]int{2, 0})
	if err != nil {
		return err
	}
	fmt.Println(array.Len(), "rows of shape", array.RowShape(), "in", stored.Unit)
	fmt.Println(rows)
	return nil
}

// An array is written row after row, and read in any order.
func Example() {
	dir, err := os.MkdirTemp("", "positions")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	if err := writePositions(dir); err != nil {
		log.Panic(err)
	}
	if err := printPositions(dir); err != nil {
		log.Panic(err)
	}
	// Output:
	// 3 rows of shape [3] in angstrom
	// [7 8 9 1 2 3]
}
