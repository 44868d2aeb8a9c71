package testkit

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Temporal starts a Temporal server in a process of its own, on a file.
func Temporal(t testing.TB) *Service {
	program := ServiceProgram(t, "temporal")
	port := FreePort(t)
	env := []string{"TEMPORAL_VERSION_CHECK_DISABLED=1"}
	command := []string{
		program, "server", "start-dev", "--headless",
		"--ip", "127.0.0.1", "--port", port,
		"--db-filename", filepath.Join(t.TempDir(), "temporal.db"),
		"--sqlite-pragma", "journal_mode=WAL",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
	}
	return StartService(t, port, TemporalReady(t, port), env, command...)
}

// TemporalReady returns a check that a Temporal server on a loopback port has its namespace.
func TemporalReady(t testing.TB, port string) func() bool {
	return func() bool {
		check := exec.Command(ServiceProgram(t, "temporal"),
			"operator", "namespace", "describe", "--namespace", "default",
			"--address", "127.0.0.1:"+port, "--command-timeout", "2s")
		check.Env = []string{"HOME=" + t.TempDir()}
		return check.Run() == nil
	}
}
