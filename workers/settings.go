package workers

import (
	"cmp"
	"os"
)

// Settings holds values for Temporal's usual environment variables. Where one is empty, the process's own counts.
type Settings map[string]string

// LookupEnv implements envconfig.EnvLookup. An empty variable counts as one that is not set.
func (s Settings) LookupEnv(name string) (string, bool) {
	value := cmp.Or(s[name], os.Getenv(name))
	return value, value != ""
}

// Environ implements envconfig.EnvLookup.
func (Settings) Environ() []string { return os.Environ() }

// NameCluster reports whether the user named a cluster.
func (s Settings) NameCluster() bool {
	_, hasAddress := s.LookupEnv("TEMPORAL_ADDRESS")
	return hasAddress || s.nameProfile()
}

// nameProfile reports whether the user asked for a profile of Temporal's own tools. Otherwise none is read.
func (s Settings) nameProfile() bool {
	_, hasProfile := s.LookupEnv("TEMPORAL_PROFILE")
	_, hasFile := s.LookupEnv("TEMPORAL_CONFIG_FILE")
	return hasProfile || hasFile
}
