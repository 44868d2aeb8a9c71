// Package e2e tests and times the program as users run it: real processes, the real Temporal server, a real store.
package e2e
