package nntest

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/profile"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/testkit"
)

// Main runs a package's tests, and exits. It records every operation that their graphs run on the CPU, and
// requires the CUDA backend to declare each. That covers the models, their gradients, Adam and the samplers.
func Main(m *testing.M) {
	if testkit.Device() != device.CPU {
		os.Exit(m.Run())
	}
	status := 0
	if err := checkOperations(func() { status = m.Run() }); err != nil {
		fmt.Println("FAIL:", err)
		status = 1
	}
	os.Exit(status)
}

func checkOperations(runTests func()) error {
	declared, err := declaredByCUDA()
	if err != nil {
		return err
	}
	used, err := recordOperations(runTests)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(used, func(name string) bool { return slices.Contains(declared, name) })
	if len(missing) > 0 {
		return fmt.Errorf("the CUDA backend does not declare %v", missing)
	}
	return nil
}

// recordOperations returns the names of the operations that some work ran on the CPU.
func recordOperations(work func()) ([]string, error) {
	backend, err := device.Backend(device.CPU)
	if err != nil {
		return nil, err
	}
	graph.SetDefaultAnnotations(true) // The recorder needs them.
	recorder := profile.New(backend).CollectOps(true)
	if err := recorder.Start(); err != nil {
		return nil, err
	}
	work()
	recorded, err := recorder.Stop()
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, record := range recorded.NodeRecords() {
		used[record.Meta.OpType.String()] = true
	}
	return slices.Sorted(maps.Keys(used)), nil
}

var declaration = regexp.MustCompile(`(?m)^\s*compute\.OpType(\w+):\s+true,`)

// declaredByCUDA reads the backend's source, because it only tells its capabilities once it has a GPU.
func declaredByCUDA() ([]string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gomlx/compute-cuda").Output()
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "backend.go"))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, match := range declaration.FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	return names, nil
}
