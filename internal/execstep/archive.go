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

	"golang.org/x/sys/unix"

	"github.com/ldfpg/ldfpg/step"
)

// maxCheckpoint limits the checkpoint folder, which passes through memory.
const maxCheckpoint = 2 << 30

// entry is a file, a folder or a symbolic link as a listing found it.
type entry struct {
	name string // from the listed folder, which is "."
	info fs.FileInfo
	id   fileID
	// changed is set by the system at any change, even one that keeps the size and the modification time.
	changed unix.Timespec
}

// fileID is the same for all hard links to a file.
type fileID struct{ device, inode uint64 }

func (e entry) same(other entry) bool {
	sameFile := e.name == other.name && e.id == other.id
	return sameFile && e.changed == other.changed && e.info.Size() == other.info.Size()
}

// listing is what a folder holds, with each folder before its entries.
type listing struct {
	entries []entry
	leftOut []string // sockets, pipes and devices, which mean nothing without their process or machine
	bytes   int64
}

func (l listing) same(other listing) bool {
	return slices.EqualFunc(l.entries, other.entries, entry.same)
}

// list follows no link. A folder that has been removed counts as empty.
func list(dir string) (l listing, err error) {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil && !info.IsDir() {
		return l, step.Permanent(errors.New("$LDFPG_CHECKPOINT is no longer a folder; do not replace it"))
	}
	counted := map[fileID]bool{}
	err = filepath.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		if found.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			l.leftOut = append(l.leftOut, name)
			return nil
		}
		e, err := describe(path, name)
		if err != nil {
			return err
		}
		if e.info.Mode().IsRegular() && !counted[e.id] {
			counted[e.id] = true
			l.bytes += e.info.Size()
		}
		l.entries = append(l.entries, e)
		return nil
	})
	if l.bytes > maxCheckpoint {
		const tooLarge = "$LDFPG_CHECKPOINT holds more than the limit of %d GiB; keep less there"
		return l, step.Permanent(fmt.Errorf(tooLarge, maxCheckpoint>>30))
	}
	return l, err
}

func describe(path, name string) (entry, error) {
	var stat unix.Stat_t // the standard library's has other fields on each system
	if err := unix.Lstat(path, &stat); err != nil {
		return entry{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	info, err := os.Lstat(path)
	id := fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // it is signed on macOS
	return entry{name: name, info: info, id: id, changed: stat.Ctim}, err
}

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

// unpack fills an empty folder from an archive. It makes each entry anew, and only in a folder that it has made
// itself, so nothing is ever written through a link.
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
		inside := filepath.IsLocal(header.Name) && filepath.Clean(header.Name) == header.Name
		if !inside || made[filepath.Dir(header.Name)] != tar.TypeDir {
			return outsideFolder(header.Name)
		}
		if header.Typeflag == tar.TypeLink && made[header.Linkname] != tar.TypeReg {
			return outsideFolder(header.Linkname)
		}
		if err := create(dir, header, archive); err != nil {
			return err
		}
		made[header.Name] = header.Typeflag
		headers = append(headers, header)
	}
	// Folders come after their entries here, since filling a folder changes its time and needs it writable.
	for _, header := range slices.Backward(headers) {
		if err := setModeAndTime(filepath.Join(dir, header.Name), header); err != nil {
			return err
		}
	}
	return nil
}

func notACommands(err error) error {
	return step.Permanent(fmt.Errorf("the checkpoint is not a command's: %w", err))
}

func outsideFolder(name string) error {
	return step.Permanent(fmt.Errorf("the checkpoint names the file %q outside its folder", name))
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
		return writeFile(path, os.O_EXCL, content)
	}
	return notACommands(fmt.Errorf("%q is neither a file, a folder nor a link", header.Name))
}

func setModeAndTime(path string, header *tar.Header) error {
	if header.Typeflag != tar.TypeSymlink { // it would change the link's target
		if err := os.Chmod(path, header.FileInfo().Mode()); err != nil {
			return err
		}
	}
	modified, err := unix.TimeToTimespec(header.ModTime)
	if err == nil {
		err = unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return &fs.PathError{Op: "set the time of", Path: path, Err: err}
	}
	return nil
}
