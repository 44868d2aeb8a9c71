package md_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/ldfpg/ldfpg/md"
)

// These are a short simulation of Trp-cage.
const (
	topology   = "../internal/example/trpcage/topology.pdb"
	trajectory = "../internal/example/trpcage/run01.xtc"
)

// Visit reads a protein's frames one at a time, made whole and checked.
func ExampleSystem_Visit() {
	system, err := md.OpenSystem(topology)
	if err != nil {
		log.Panic(err)
	}
	tryptophan := system.Heavy.Find(5, "NE1")
	fmt.Println(system.Heavy.Describe(tryptophan))

	firstThree := md.Scan{Runs: []string{trajectory}, Span: md.Span{Stop: 3}}
	err = system.Visit(context.Background(), firstThree, func(_ int, x []float32) error {
		fmt.Printf("%.2f\n", x[3*tryptophan:3*tryptophan+3])
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// NE1 of TRP A 6
	// [2.86 -0.28 0.25]
	// [2.87 0.10 -0.19]
	// [3.32 -0.57 0.46]
}

// A plugin gets a folder that Prepare has filled, and opens it with OpenDataset.
func ExampleOpenDataset() {
	dir, err := os.MkdirTemp("", "dataset")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	system, err := md.Selection{Residues: []string{"1-10"}}.Open(topology)
	if err != nil {
		log.Panic(err)
	}
	options := md.Scan{Runs: []string{trajectory}, Span: md.Span{Stop: 50}}
	if _, err := md.Prepare(context.Background(), system, options, dir, func(int) {}); err != nil {
		log.Panic(err)
	}

	dataset, err := md.OpenDataset(dir)
	if err != nil {
		log.Panic(err)
	}
	batch, err := dataset.Frames.Gather(dataset.Frames.Train[:4])
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(len(dataset.Residues), "residues and", len(dataset.Atoms), "atoms")
	fmt.Println("held out:", dataset.Frames.HeldOut)
	fmt.Println("numbers in a batch of four:", len(batch))
	// Output:
	// 10 residues and 88 atoms
	// held out: [45 46 47 48 49]
	// numbers in a batch of four: 1056
}

// WriteFile writes structures of a protein in the format that the file's name gives.
func ExampleWriteFile() {
	text, err := os.ReadFile(topology)
	if err != nil {
		log.Panic(err)
	}
	protein, err := md.ParseProtein(string(text))
	if err != nil {
		log.Panic(err)
	}
	dir, err := os.MkdirTemp("", "ensemble")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "ensemble.cif")
	if err := md.WriteFile(path, protein, protein.Reference); err != nil {
		log.Panic(err)
	}

	written, err := md.ReadTopology(path)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(len(written.Atoms), "atoms, starting with", written.Describe(0))
	// Output:
	// 154 atoms, starting with N of ASN A 1
}
