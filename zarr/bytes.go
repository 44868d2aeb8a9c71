//go:build !(mips || mips64 || ppc64 || s390x)

package zarr

import "unsafe"

// bytesOf returns the memory of some values as bytes. That is their stored form on the
// little-endian machines that this file is built for. Converting them one by one would take longer
// than reading them.
func bytesOf(values []float32) []byte {
	first := unsafe.Pointer(unsafe.SliceData(values))
	return unsafe.Slice((*byte)(first), valueBytes*len(values))
}
