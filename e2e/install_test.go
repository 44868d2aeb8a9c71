package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// tool runs another program in a folder, and returns what it printed.
func tool(t testing.TB, dir string, env []string, command ...string) string {
	t.Helper()
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &messages)
	}
	return strings.TrimSpace(string(out))
}

// demo runs the demo in an empty folder, and returns its messages and the program's account of itself.
func demo(t testing.TB, program string, flags ...string) (messages, version string) {
	d := newDesk(t)
	d.program = program
	messages = d.run(0, with([]string{"demo"}, flags...)...).stderr.String()
	for _, name := range []string{"ensemble.xtc", "model.safetensors", "report.html"} {
		Equal(t, name+" is there", exists(d.path("ldfpg-demo", name)), true)
	}
	return messages, d.run(0, "version", "--json").stdout.String()
}

func BenchmarkInstallFromTheArchive(b *testing.B) {
	dist, name := b.TempDir(), fmt.Sprintf("ldfpg-v0.0.0-test-%s-%s", runtime.GOOS, runtime.GOARCH)
	tool(b, "..", []string{"DIST=" + dist, "VERSION=v0.0.0-test"}, ".ci/release", runtime.GOOS+"/"+runtime.GOARCH)
	Equal(b, "the checksums", string(Read(b, dist, "SHA256SUMS")), store.Digest(Read(b, dist, name+".tar.gz"))+"  "+name+".tar.gz\n")
	tool(b, dist, nil, "tar", "-xzf", name+".tar.gz")
	Mentions(b, string(Read(b, dist, name, "THIRD_PARTY_LICENSES")), "go.temporal.io/server", "github.com/gomlx/gomlx", "d3.LICENSE")
	Mentions(b, string(Read(b, dist, name, "LICENSE")), "MIT")
	Mentions(b, string(Read(b, dist, name, "completions", "_ldfpg")), "#compdef ldfpg")
	_, version := demo(b, filepath.Join(dist, name, "ldfpg"))
	Mentions(b, version, `"version": "v0.0.0-test"`, `"simd": true`)
}

// The module's address leads to the checkout's last commit. Its own module cache keeps that out of the user's.
func BenchmarkInstallFromAGitURL(b *testing.B) {
	const module = "github.com/ldfpg/ldfpg"
	dir, repository := b.TempDir(), filepath.Join(b.TempDir(), "ldfpg.git")
	tool(b, "..", nil, "git", "clone", "--quiet", "--bare", ".", repository)
	commit, goEnv := tool(b, repository, nil, "git", "rev-parse", "HEAD"), strings.Split(tool(b, "..", nil, "go", "env", "GOROOT", "GOMODCACHE", "GOPROXY"), "\n")
	env := []string{
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GOPRIVATE=" + module, "GONOSUMDB=*", "GOPROXY=file://" + goEnv[1] + "/cache/download," + goEnv[2], "GOTOOLCHAIN=local",
		"GOMODCACHE=" + b.TempDir(), "GOBIN=" + dir, "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", // as in a release, to share its build
	}
	for experiment, fast := range map[string]bool{"simd": true, "nosimd": false} {
		b.Run(experiment, func(b *testing.B) {
			tool(b, dir, append(env, "GOEXPERIMENT="+experiment), filepath.Join(goEnv[0], "bin", "go"), "install", module+"/cmd/ldfpg@"+commit)
			messages, version := demo(b, filepath.Join(dir, "ldfpg"), "--device", "cpu", "--set", "*.train_steps=50", "--samples", "50")
			Mentions(b, version, fmt.Sprint(`"simd": `, fast))
			Equal(b, "the version is the commit's", strings.Contains(version, `"version": "v`), true)
			Equal(b, "it says how to get the fast build", strings.Contains(messages, "GOEXPERIMENT=simd go install"), !fast)
		})
	}
}
