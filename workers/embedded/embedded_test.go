package embedded

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func connect(ctx context.Context, dir string) (*Connection, error) {
	return Connect(ctx, dir, log.NewStructuredLogger(slog.New(slog.DiscardHandler)), func(error) {})
}

func submit(ctx context.Context, c *Connection, id string, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := c.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: "queue"}, "workflow")
	return err
}

// serves checks that a folder's server starts, and takes a workflow.
func serves(t *testing.T, dir string) {
	t.Helper()
	c := Must(connect(t.Context(), dir))(t)
	OK(t, submit(t.Context(), c, "a", 30*time.Second))
	c.Close()
}

func refusedInOneLine(t *testing.T, dir string, parts ...string) {
	t.Helper()
	_, err := connect(t.Context(), dir)
	Refused(t, err, append(parts, dir)...)
	Equal(t, "it is bad input", step.IsBadInput(err), true)
	Equal(t, "lines in "+err.Error(), strings.Count(err.Error(), "\n"), 0)
}

func execute(t *testing.T, dir, statement string) {
	db := Must(sql.Open("sqlite", filepath.Join(dir, "temporal.db")))(t)
	Must(db.Exec(statement))(t)
	OK(t, db.Close())
}

// usedFolder returns the folder of a server that has taken a workflow, with all of its database in the main file.
func usedFolder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "server")
	serves(t, dir)
	execute(t, dir, "PRAGMA wal_checkpoint(TRUNCATE)")
	return dir
}

func copyOf(t *testing.T, dir string) string {
	copied := filepath.Join(t.TempDir(), "server")
	OK(t, os.Mkdir(copied, 0o700))
	OK(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func setAsideFiles(t *testing.T, dir string) []string {
	return Must(filepath.Glob(filepath.Join(dir, "temporal.db.damaged-*[0-9]")))(t)
}

func TestADamagedDatabaseIsSetAside(t *testing.T) {
	used := usedFolder(t)
	whole := Read(t, used, "temporal.db")
	garbled := bytes.Clone(whole)
	copy(garbled[len(whole)/2:], bytes.Repeat([]byte("garbage!"), 4096))
	for name, content := range map[string][]byte{
		"empty": {}, "cut short": whole[:len(whole)/2],
		"garbage": bytes.Repeat([]byte("garbage!"), 4096), "garbled": garbled,
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, used)
			Write(t, dir, "temporal.db", content)
			serves(t, dir)
			aside := setAsideFiles(t, dir)
			Equal(t, "files set aside", len(aside), 1)
			Equal(t, "it is kept as it was", bytes.Equal(Read(t, aside...), content), true)
		})
	}
	// SQLite sees nothing wrong with these.
	for _, table := range []string{"cluster_metadata_info", "namespaces", "shards", "executions"} {
		t.Run("a garbled row of "+table, func(t *testing.T) {
			dir := copyOf(t, used)
			execute(t, dir, "UPDATE "+table+" SET data = x'ffffffff'")
			serves(t, dir)
			Equal(t, "files set aside", len(setAsideFiles(t, dir)), 1)
		})
	}
}

func TestAFolderWithoutAMarkerIsKnownByItsFiles(t *testing.T) {
	used := usedFolder(t)
	OK(t, os.RemoveAll(filepath.Join(used, ".ldfpg-server")))
	for name, keys := range map[string][]byte{"whole": Read(t, used, "keys.pem"), "with damaged keys": nil} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, used)
			Write(t, dir, "keys.pem", keys)
			c := Must(connect(t.Context(), dir))(t)
			defer c.Close()
			Must(c.Client.DescribeWorkflowExecution(t.Context(), "a", ""))(t)
		})
	}
	t.Run("killed at its start", func(t *testing.T) {
		dir := copyOf(t, t.TempDir())
		Write(t, dir, "lock", "")
		Write(t, dir, "host.json", fmt.Sprintf(`{"machine":%q,"addresses":null}`, Must(os.Hostname())(t)))
		serves(t, dir)
	})
}

// snapshot describes every file under a folder, the folder included.
func snapshot(t *testing.T, dir string) (files []string) {
	OK(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		OK(t, err)
		content, _ := os.ReadFile(path) // a folder has none
		files = append(files, fmt.Sprint(path, info.Mode(), info.ModTime(), string(content)))
		return nil
	}))
	return files
}

func TestTheUsersOwnServerFolderIsLeftAlone(t *testing.T) {
	for _, mode := range []fs.FileMode{0o755, 0o700} {
		for _, names := range []string{
			"keys.pem", "temporal.db", "temporal.db-wal", "schema", "host.json", "temporal.log", "lock", "main.go",
			"keys.pem temporal.db schema host.json lock",
		} {
			home := t.TempDir()
			dir := filepath.Join(home, "server")
			for name := range strings.FieldsSeq(names) {
				Write(t, dir, name, `{"machine": "mine"}`)
			}
			OK(t, os.Chmod(dir, mode))
			before := snapshot(t, home)
			refusedInOneLine(t, dir, "not made by ldfpg", "--home")
			Equal(t, "the files", snapshot(t, home), before)
		}
	}
	refusedInOneLine(t, Write(t, t.TempDir(), "server", "a program"), "not made by ldfpg")
}

func TestAnyPathCanBeAHome(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse names that are not UTF-8")
	}
	dir := filepath.Join(t.TempDir(), "caf\xe9 100% #1?", "server")
	serves(t, dir)
	serves(t, dir)
	Equal(t, "a sound database was set aside", len(Must(fs.Glob(os.DirFS(dir), "*.damaged-*"))(t)), 0)
}

func TestAUserWithoutAPasswdEntryOrHomeCanHost(t *testing.T) {
	const stranger = 54321
	if os.Getuid() == stranger {
		serves(t, filepath.Join(t.TempDir(), "server"))
		return
	}
	_, err := user.LookupId(fmt.Sprint(stranger))
	if os.Getuid() != 0 || err == nil {
		t.Skip("needs root, and a free uid")
	}
	dir := t.TempDir()
	program := Write(t, dir, "test", Read(t, Must(os.Executable())(t)))
	for _, path := range []string{filepath.Dir(dir), dir, program} {
		OK(t, os.Chmod(path, 0o777))
	}
	again := exec.Command(program, "-test.run=^"+t.Name()+"$")
	again.Dir = dir
	again.Env = []string{"TMPDIR=" + dir}
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: stranger, Gid: stranger}}
	said, err := again.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}

// smallDisk mounts a file system that a test can fill, or skips the test.
func smallDisk(t *testing.T) string {
	disk := NewDisk(t, 16)
	if disk == nil {
		t.Skip("no disk can be mounted")
	}
	return disk.Dir
}

// fill leaves so many bytes free on a small disk.
func fill(t *testing.T, disk string, free int64) {
	path := filepath.Join(disk, "filler")
	Refused(t, os.WriteFile(path, make([]byte, 32<<20), 0o600), "no space")
	OK(t, os.Truncate(path, Must(os.Stat(path))(t).Size()-free))
}

func TestAFullDiskIsOneLineAndCostsNoDatabase(t *testing.T) {
	used := usedFolder(t)
	for _, free := range []int64{0, 16 << 10, 1 << 20} {
		disk := smallDisk(t)
		dir := filepath.Join(disk, "server")
		fill(t, disk, free)
		refusedInOneLine(t, dir, "no space left", "free some space")
		OK(t, os.Remove(filepath.Join(disk, "filler")))
		serves(t, dir)
	}
	disk := smallDisk(t)
	dir := filepath.Join(disk, "server")
	OK(t, os.CopyFS(dir, os.DirFS(used)))
	fill(t, disk, 16<<10)
	refusedInOneLine(t, dir, "no space left")
	Equal(t, "files set aside", setAsideFiles(t, dir), nil)
}

func TestAReadOnlyDiskIsOneLine(t *testing.T) {
	disk := smallDisk(t)
	OK(t, os.CopyFS(filepath.Join(disk, "used"), os.DirFS(usedFolder(t))))
	OK(t, exec.Command("mount", "-o", "remount,ro", disk).Run())
	for _, name := range []string{"new", "used"} {
		refusedInOneLine(t, filepath.Join(disk, name), "read-only", "LDFPG_HOME")
	}
}

func TestCloseIsQuickWhateverBecameOfTheHome(t *testing.T) {
	closesQuickly := func(t *testing.T, c *Connection) {
		for i := range 3 {
			_ = submit(t.Context(), c, fmt.Sprint("late", i), time.Second) // the server meets the fault
		}
		start := time.Now()
		c.Close()
		Equal(t, fmt.Sprint("it was quick at ", time.Since(start)), time.Since(start) < 5*time.Second, true)
	}
	t.Run("full", func(t *testing.T) {
		disk := smallDisk(t)
		c := Must(connect(t.Context(), filepath.Join(disk, "server")))(t)
		OK(t, submit(t.Context(), c, "a", time.Minute))
		fill(t, disk, 0)
		closesQuickly(t, c)
	})
	t.Run("deleted", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "server")
		c := Must(connect(t.Context(), dir))(t)
		OK(t, os.RemoveAll(dir))
		closesQuickly(t, c)
	})
	t.Run("deleted and made again", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "server")
		first := Must(connect(t.Context(), dir))(t)
		OK(t, os.RemoveAll(dir))
		second := Must(connect(t.Context(), dir))(t)
		defer second.Close()
		closesQuickly(t, first)
		serves(t, dir) // by joining the second
	})
}
