// Package e2e tests the program as users run it: real processes, the real Temporal server, a real
// store. Its tests need only Go.
//
// A test that is a plain list of commands is a script in testdata/scripts. The tests that need other
// programs are in package interop, and the long measurements in package bench. All three drive the
// program through package harness.
package e2e
