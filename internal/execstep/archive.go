package execstep

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pack writes the listed entries of a folder as a tar archive. Equal folders give equal archives.
func pack(to io.Writer, dir string, l listing) error {
	archive := tar.NewWriter(to)
	firstName := map[fileID]string{}
	for _, e := range l.entries {
		path := filepath.Join(dir, e.name)
		header, err := headerOf(path, e)
		if err != nil {
			return err
		}
		// A further name of a file is stored as a hard link to its first.
		if header.Typeflag == tar.TypeReg && firstName[e.id] != "" {
			header.Typeflag = tar.TypeLink
			header.Linkname = firstName[e.id]
			header.Size = 0
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg {
			firstName[e.id] = e.name
			if err := packContent(archive, path); err != nil {
				return err
			}
		}
	}
	return archive.Close()
}

func headerOf(path string, e entry) (*tar.Header, error) {
	mode := int64(e.info.Sys().(*syscall.Stat_t).Mode) & 0o7777
	header := &tar.Header{Name: e.name, Mode: mode, ModTime: e.info.ModTime(), Format: tar.FormatPAX}
	var err error
	switch {
	case e.info.IsDir():
		header.Typeflag = tar.TypeDir
	case e.info.Mode().IsRegular():
		header.Typeflag = tar.TypeReg
		header.Size = e.info.Size()
	default:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
	}
	return header, err
}

func packContent(to io.Writer, path string) error {
	// Since the listing, the command may have put a link or a pipe in the file's place.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}

// unpack fills an empty folder from an archive. It makes each entry anew, and only in a folder that
// it has made itself, so nothing is ever written through a link.
func unpack(from io.Reader, dir string) error {
	archive := tar.NewReader(from)
	made := map[string]byte{".": tar.TypeDir}
	var headers []*tar.Header
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return notACommands(err)
		}
		if err := checkStaysInside(header, made); err != nil {
			return err
		}
		if err := create(dir, header, archive); err != nil {
			return err
		}
		made[header.Name] = header.Typeflag
		headers = append(headers, header)
	}
	// Folders come after their entries here, since filling a folder changes its time and needs it
	// writable.
	for _, header := range slices.Backward(headers) {
		if err := setModeAndTime(filepath.Join(dir, header.Name), header); err != nil {
			return err
		}
	}
	return nil
}

// checkStaysInside refuses an entry that rests on anything but what unpack has made. made holds the
// type of each of those entries, by its name.
func checkStaysInside(header *tar.Header, made map[string]byte) error {
	plainName := filepath.IsLocal(header.Name) && filepath.Clean(header.Name) == header.Name
	inOwnFolder := made[filepath.Dir(header.Name)] == tar.TypeDir
	if !plainName || !inOwnFolder {
		return outsideFolder(header.Name)
	}
	if header.Typeflag == tar.TypeLink && made[header.Linkname] != tar.TypeReg {
		return outsideFolder(header.Linkname)
	}
	return nil
}

func create(dir string, header *tar.Header, content io.Reader) error {
	path := filepath.Join(dir, header.Name)
	switch header.Typeflag {
	case tar.TypeDir:
		if header.Name == "." {
			return nil
		}
		return os.Mkdir(path, 0o700)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, path)
	case tar.TypeLink:
		return os.Link(filepath.Join(dir, header.Linkname), path)
	case tar.TypeReg:
		return writeExecutable(path, os.O_EXCL, content)
	}
	return notACommands(fmt.Errorf("%q is neither a file, a folder nor a link", header.Name))
}

func setModeAndTime(path string, header *tar.Header) error {
	if header.Typeflag != tar.TypeSymlink { // Chmod would change the link's target
		if err := os.Chmod(path, header.FileInfo().Mode()); err != nil {
			return err
		}
	}
	if err := setTime(path, header.ModTime); err != nil {
		return &fs.PathError{Op: "set the time of", Path: path, Err: err}
	}
	return nil
}

// setTime does not follow a link, as os.Chtimes would.
func setTime(path string, to time.Time) error {
	stamp, err := unix.TimeToTimespec(to)
	if err != nil {
		return err
	}
	accessedAndModified := []unix.Timespec{stamp, stamp}
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, accessedAndModified, unix.AT_SYMLINK_NOFOLLOW)
}
