package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/report"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store"
)

// places are the flags that say where the home, the store and Temporal are. Secrets have no flags, since others
// can read a command line.
type places struct {
	home, store  string
	s3Endpoint   string
	instanceRole bool
	cacheGiB     float64
	// temporal has a value for each of temporalFlags.
	temporal [len(temporalFlags)]string
}

// temporalFlags each override one of Temporal's own environment variables.
var temporalFlags = [...]struct{ name, variable, usage string }{
	{"temporal-address", "TEMPORAL_ADDRESS", "`host:port` of a team's Temporal; without one, the embedded server"},
	{"temporal-namespace", "TEMPORAL_NAMESPACE", "its `namespace`"},
	{"temporal-tls-ca", "TEMPORAL_TLS_SERVER_CA_CERT_PATH", "`file` of the authority that signed its certificate"},
	{"temporal-tls-cert", "TEMPORAL_TLS_CLIENT_CERT_PATH", "`file` of the client's certificate"},
	{"temporal-tls-key", "TEMPORAL_TLS_CLIENT_KEY_PATH", "`file` of the client's key"},
}

func (a *app) addStoreFlags(cmd *cobra.Command) {
	p := &a.places
	flags := cmd.PersistentFlags()
	flags.StringVar(&p.home, "home", "",
		"`folder` of the embedded server, the cache and the default store ($LDFPG_HOME, or .ldfpg)")
	flags.StringVar(&p.store, "store", "", "a `folder` or s3://bucket/prefix, if not in the home ($LDFPG_STORE)")
	flags.StringVar(&p.s3Endpoint, "s3-endpoint", "", "`URL` of the S3 server ($AWS_ENDPOINT_URL)")
	flags.BoolVar(&p.instanceRole, "instance-role", false, "ask the cloud's metadata service for S3 credentials")
	flags.Float64Var(&p.cacheGiB, "cache-gib", 20, "size of the local cache of a bucket")
}

// addPlaceFlags adds the flags of the store and those of Temporal.
func (a *app) addPlaceFlags(cmd *cobra.Command) {
	a.addStoreFlags(cmd)
	for i, flag := range temporalFlags {
		cmd.PersistentFlags().StringVar(&a.places.temporal[i], flag.name, "", flag.usage+" ($"+flag.variable+")")
	}
}

// engineConfig is where the orchestrator is given the science.
func (a *app) engineConfig() engine.Config {
	p := a.places
	temporal := map[string]string{}
	for i, flag := range temporalFlags {
		temporal[flag.variable] = p.temporal[i]
	}
	return engine.Config{
		Home:  cmp.Or(p.home, os.Getenv("LDFPG_HOME"), ".ldfpg"),
		Store: cmp.Or(p.store, os.Getenv("LDFPG_STORE")),
		Bucket: store.Options{
			Endpoint:     p.s3Endpoint,
			InstanceRole: p.instanceRole,
			CacheBytes:   int64(p.cacheGiB * (1 << 30)),
		},
		Temporal: temporal,
		Steps:    a.steps,
		Science: engine.Science{
			SubjectStep: "frames",
			CurveFile:   steps.CurveFile,
			CurvePoints: report.CurvePoints,
			DrawSweep:   report.SweepPage,
		},
		Observe: a.observe,
	}
}

// engineAction is the work of a command that asks the engine.
type engineAction func(ctx context.Context, e *engine.Engine, args []string) error

// withEngine returns a cobra.Command's RunE.
func (a *app) withEngine(act engineAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		e, err := engine.Open(a.engineConfig())
		if err != nil {
			return err
		}
		defer e.Close()
		return act(cmd.Context(), e, args)
	}
}
