// Package digest computes the SHA-256 digests by which all stored things are named and checked.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
)

// Of returns the SHA-256 of some bytes, in hexadecimal.
func Of(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// OfFile returns a file's SHA-256 and size.
func OfFile(path string) (sum string, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	return OfReader(file)
}

// OfReader reads to the end, and returns the SHA-256 and size of what it read.
func OfReader(content io.Reader) (sum string, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, content)
	if err != nil {
		return "", 0, err
	}
	return hex.EncodeToString(hash.Sum(nil)), size, nil
}
