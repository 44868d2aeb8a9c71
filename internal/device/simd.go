//go:build goexperiment.simd

package device

// SIMD reports whether this build has the CPU backend's vector kernels.
const SIMD = true
