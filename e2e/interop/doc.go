// Package interop tests the program against real services and other programs: Temporal, S3 servers,
// Kubernetes, Chromium and Python. A test skips unless the environment names what it needs.
package interop
