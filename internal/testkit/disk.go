package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Disk is a small file system that a test can fill.
type Disk struct {
	Dir string
	t   testing.TB
}

// NewDisk mounts a disk in memory. That takes root on Linux, and without it the result is nil.
func NewDisk(t testing.TB, mib int) *Disk {
	dir := t.TempDir()
	size := fmt.Sprintf("size=%dm", mib)
	mount := exec.Command("mount", "-t", "tmpfs", "-o", size, "tmpfs", dir)
	if err := mount.Run(); err != nil {
		return nil
	}
	t.Cleanup(func() {
		unmount := exec.Command("umount", "--lazy", dir)
		OK(t, unmount.Run())
	})
	return &Disk{Dir: dir, t: t}
}

// Fill leaves no room on the disk until free is called.
func (d *Disk) Fill() (free func()) {
	path := filepath.Join(d.Dir, "filler")
	file := Must(os.Create(path))(d.t)
	defer file.Close()

	block := make([]byte, 1<<20)
	var err error
	for err == nil {
		_, err = file.Write(block)
	}
	Equal(d.t, "the disk is full", errors.Is(err, syscall.ENOSPC), true)
	return func() { OK(d.t, os.Remove(path)) }
}
