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
	if exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm", mib), "tmpfs", dir).Run() != nil {
		return nil
	}
	t.Cleanup(func() { OK(t, exec.Command("umount", "--lazy", dir).Run()) })
	return &Disk{dir, t}
}

// Fill leaves no room on the disk until free is called.
func (d *Disk) Fill() (free func()) {
	file := Must(os.Create(filepath.Join(d.Dir, "filler")))(d.t)
	defer file.Close()
	var err error
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	Equal(d.t, "the disk is full", errors.Is(err, syscall.ENOSPC), true)
	return func() { OK(d.t, os.Remove(file.Name())) }
}
