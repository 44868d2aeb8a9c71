package model

import (
	"errors"
	"fmt"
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

// TestMain records every operation that the tests' graphs run on the CPU, and requires the CUDA backend to
// declare each. The tests cover all models, with their gradients, Adam and the samplers.
func TestMain(m *testing.M) {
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

func checkOperations(run func()) error {
	backend, err1 := device.Backend(device.CPU)
	declared, err2 := declaredByCUDA()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	graph.SetDefaultAnnotations(true) // the recorder wants them
	recorder := profile.New(backend).CollectOps(true)
	if err := recorder.Start(); err != nil {
		return err
	}
	run()
	report, err := recorder.Stop()
	if err != nil {
		return err
	}
	var missing []string
	for _, record := range report.NodeRecords() {
		if name := record.Meta.OpType.String(); !slices.Contains(declared, name) && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the CUDA backend does not declare %v", missing)
	}
	return nil
}

// declaredByCUDA reads the backend's source, as it only tells its capabilities once it has a GPU.
func declaredByCUDA() (names []string, err error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gomlx/compute-cuda").Output()
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "backend.go"))
	for _, match := range regexp.MustCompile(`(?m)^\s*compute\.OpType(\w+):\s+true,`).FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	return names, err
}
