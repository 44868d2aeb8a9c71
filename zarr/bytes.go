//go:build !(mips || mips64 || ppc64 || s390x)

package zarr

import "unsafe"

// bytesOf views values as they are stored, on the little-endian machines that this file is built for.
// Converting them one by one took longer than reading them.
func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), valueBytes*len(values)) //nolint:gosec // same memory, same length
}
