package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// runTool runs another program in a folder, and returns what it printed.
func runTool(t testing.TB, dir string, env []string, command ...string) string {
	t.Helper()
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &messages)
	}
	return strings.TrimSpace(string(out))
}

// runDemo runs an installed program's demo in an empty folder. It returns the demo's messages, and
// what "version --json" prints.
func runDemo(t testing.TB, program string, flags ...string) (messages, version string) {
	d := NewDesk(t)
	d.Program = program
	demo := d.Run(Args{"demo"}.With(flags...)...)
	for _, name := range []string{"ensemble.xtc", "model.safetensors", "report.html"} {
		Expect(t, name+" is there", d.Has("ldfpg-demo/"+name))
	}
	return demo.Stderr(), d.Run("version", "--json").Stdout()
}

func BenchmarkInstallFromTheArchive(b *testing.B) {
	const release = "v0.0.0-test"
	dist := NewDesk(b)
	env := []string{"DIST=" + dist.Dir, "VERSION=" + release}
	runTool(b, InRepository(b, "."), env, ".ci/release", runtime.GOOS+"/"+runtime.GOARCH)

	folder := fmt.Sprintf("ldfpg-%s-%s-%s", release, runtime.GOOS, runtime.GOARCH)
	archive := folder + ".tar.gz"
	digest := Digest(Read(b, dist.Path(archive)))
	Equal(b, "the checksums", dist.Read("SHA256SUMS"), digest+"  "+archive+"\n")

	runTool(b, dist.Dir, nil, "tar", "-xzf", archive)
	licences := dist.Read(folder + "/THIRD_PARTY_LICENSES")
	Mentions(b, licences, "go.temporal.io/server", "github.com/gomlx/gomlx", "d3.LICENSE")
	Mentions(b, dist.Read(folder+"/LICENSE"), "MIT")
	Mentions(b, dist.Read(folder+"/completions/_ldfpg"), "#compdef ldfpg")
	_, version := runDemo(b, dist.Path(folder+"/ldfpg"))
	Mentions(b, version, `"version": "`+release+`"`, `"simd": true`)
}

// BenchmarkInstallFromAGitURL runs "go install" on the checkout's last commit.
func BenchmarkInstallFromAGitURL(b *testing.B) {
	const module = "github.com/ldfpg/ldfpg"
	checkout := InRepository(b, ".")
	goEnv := func(name string) string { return runTool(b, checkout, nil, "go", "env", name) }
	goProgram := filepath.Join(goEnv("GOROOT"), "bin", "go")
	clone := filepath.Join(b.TempDir(), "ldfpg.git")
	runTool(b, checkout, nil, "git", "clone", "--quiet", "--bare", ".", clone)
	commit := runTool(b, clone, nil, "git", "rev-parse", "HEAD")

	bin := b.TempDir()
	env := []string{
		// The module's address leads to the clone, and git reaches nothing else.
		"GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module,
		"GOPRIVATE=" + module,
		"GONOSUMDB=*",
		// A module cache of its own keeps that commit out of the user's, from which it takes the rest.
		"GOMODCACHE=" + b.TempDir(),
		"GOPROXY=file://" + goEnv("GOMODCACHE") + "/cache/download," + goEnv("GOPROXY"),
		// These are the settings of a release, so that the two share Go's build cache.
		"GOFLAGS=-modcacherw -trimpath",
		"CGO_ENABLED=0",
		"GOTOOLCHAIN=local",
		"GOBIN=" + bin,
	}
	brief := Args{"--device", "cpu", "--samples", "50"}.Set("*.train_steps=50")
	for _, experiment := range []string{"simd", "nosimd"} {
		b.Run(experiment, func(b *testing.B) {
			buildEnv := slices.Concat(env, []string{"GOEXPERIMENT=" + experiment})
			runTool(b, bin, buildEnv, goProgram, "install", module+"/cmd/ldfpg@"+commit)
			messages, version := runDemo(b, filepath.Join(bin, "ldfpg"), brief...)

			isFast := experiment == "simd"
			Mentions(b, version, fmt.Sprint(`"simd": `, isFast))
			Mentions(b, version, `"version": "v`) // Go names the commit as a version.
			advises := strings.Contains(messages, "GOEXPERIMENT=simd go install")
			Equal(b, "it says how to get the fast build", advises, !isFast)
		})
	}
}
