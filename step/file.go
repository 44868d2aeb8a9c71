package step

import "encoding/json"

// File is a parameter that names one of the user's files. Its content, not its path, is part of the
// key. It may lie at any depth in structs, lists, maps and pointers. A []File also takes patterns.
type File struct {
	// Path is where a step can read it.
	Path string `json:"path,omitempty"`
	// Name is its path from the spec's folder or, if it lies outside, the last part of its path.
	Name   string `json:"name,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// fileJSON is a File whose names keep all their bytes.
type fileJSON struct {
	Path   RawPath `json:"path,omitempty"`
	Name   RawPath `json:"name,omitempty"`
	SHA256 string  `json:"sha256,omitempty"`
}

// MarshalJSON writes the path and the name as a [RawPath].
func (f File) MarshalJSON() ([]byte, error) {
	return json.Marshal(fileJSON{Path: RawPath(f.Path), Name: RawPath(f.Name), SHA256: f.SHA256})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (f *File) UnmarshalJSON(text []byte) error {
	var read fileJSON
	if err := json.Unmarshal(text, &read); err != nil {
		return err
	}
	*f = File{Path: string(read.Path), Name: string(read.Name), SHA256: read.SHA256}
	return nil
}

// Paths returns the path of each file.
func Paths(files []File) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}
