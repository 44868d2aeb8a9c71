package execstep

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/step"
)

// A command's checkpoint is a safetensors file, as every checkpoint is. These are its formats.
const (
	// filesFormat has a tensor for each plain file. It is named /PATH, and has one spare byte first.
	filesFormat = 1
	// archiveFormat has one tensor, the bytes of a tar archive.
	archiveFormat = 2
)

const (
	formatNote = "ldfpg_format"
	numberNote = "number"
	// archiveTensor is no file's name, so a release that knows only filesFormat refuses it.
	archiveTensor = "."
)

func encodeCheckpoint(number int, archive []byte) ([]byte, error) {
	shape := []uint64{uint64(len(archive))}
	tensor, err := safetensors.NewTensorView(safetensors.U8, shape, archive)
	if err != nil {
		return nil, err
	}
	notes := map[string]string{formatNote: strconv.Itoa(archiveFormat), numberNote: strconv.Itoa(number)}
	return safetensors.Serialize(map[string]safetensors.TensorView{archiveTensor: tensor}, notes)
}

// extractCheckpoint fills an empty folder from a checkpoint, and returns the checkpoint's number.
func extractCheckpoint(data []byte, dir string) (int, error) {
	notes, tensors, err := readSafetensors(data)
	if err != nil {
		return 0, notACommands(err)
	}
	format, err := strconv.Atoi(notes[formatNote])
	if err != nil {
		return 0, notACommands(err)
	}
	if err := version.CheckFormat("the checkpoint", format, archiveFormat); err != nil {
		return 0, err
	}
	number, err := strconv.Atoi(notes[numberNote])
	if err != nil {
		return 0, notACommands(err)
	}
	switch format {
	case filesFormat:
		return number, extractFiles(tensors, dir)
	case archiveFormat:
		return number, unpack(bytes.NewReader(tensors[archiveTensor]), dir)
	}
	return 0, notACommands(fmt.Errorf("there is no format %d", format))
}

// readSafetensors returns a file's notes, and the bytes of each tensor without copying them.
func readSafetensors(data []byte) (notes map[string]string, tensors map[string][]byte, err error) {
	headerSize, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, nil, err
	}
	const sizeField = 8 // the bytes before the header, which give its size
	body := data[sizeField+headerSize:]
	tensors = map[string][]byte{}
	for name, info := range header.Tensors() {
		start, end := info.DataOffsets[0], info.DataOffsets[1]
		tensors[name] = body[start:end]
	}
	return header.Metadata(), tensors, nil
}

// extractFiles reads filesFormat.
func extractFiles(tensors map[string][]byte, dir string) error {
	for tensorName, tensor := range tensors {
		name := strings.TrimPrefix(tensorName, "/")
		if !filepath.IsLocal(name) || len(tensor) == 0 {
			return outsideFolder(name)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		content := tensor[1:]
		if err := os.WriteFile(path, content, 0o666); err != nil {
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
