package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// places says where the home, the store and Temporal are. Secrets have no flags, since others can read a command line.
type places struct {
	home, store string
	bucket      store.Options
	cacheGiB    float64
	temporal    workers.Settings
}

func (p *places) addStoreFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&p.home, "home", "", "`folder` of the embedded server, the cache and the default store ($LDFPG_HOME, or .ldfpg)")
	flags.StringVar(&p.store, "store", "", "a `folder` or s3://bucket/prefix, if not in the home ($LDFPG_STORE)")
	flags.StringVar(&p.bucket.Endpoint, "s3-endpoint", "", "`URL` of the S3 server ($AWS_ENDPOINT_URL)")
	flags.BoolVar(&p.bucket.InstanceRole, "instance-role", false, "ask the cloud's metadata service for S3 credentials")
	flags.Float64Var(&p.cacheGiB, "cache-gib", 20, "size of the local cache of a bucket")
}

func (p *places) addFlags(cmd *cobra.Command) {
	p.addStoreFlags(cmd)
	if p.temporal == nil {
		p.temporal = workers.Settings{}
	}
	for _, f := range [][3]string{
		{"temporal-address", "TEMPORAL_ADDRESS", "`host:port` of a team's Temporal; without one, the embedded server"},
		{"temporal-namespace", "TEMPORAL_NAMESPACE", "its `namespace`"},
		{"temporal-tls-ca", "TEMPORAL_TLS_SERVER_CA_CERT_PATH", "`file` of the authority that signed its certificate"},
		{"temporal-tls-cert", "TEMPORAL_TLS_CLIENT_CERT_PATH", "`file` of the client's certificate"},
		{"temporal-tls-key", "TEMPORAL_TLS_CLIENT_KEY_PATH", "`file` of the client's key"},
	} {
		p.temporal[f[1]] = cmp.Or(p.temporal[f[1]], new(""))
		cmd.PersistentFlags().StringVar(p.temporal[f[1]], f[0], "", f[2]+" ($"+f[1]+")")
	}
}

func (a *app) openStore() (s *store.Store, err error) {
	p := &a.places
	if p.home, err = filepath.Abs(cmp.Or(p.home, os.Getenv("LDFPG_HOME"), ".ldfpg")); err != nil {
		return nil, err
	}
	if info, err := os.Stat(p.home); err == nil && !info.IsDir() {
		return nil, step.BadInput("the home %s is a file; set LDFPG_HOME to a folder", p.home)
	}
	p.store = cmp.Or(p.store, os.Getenv("LDFPG_STORE"), filepath.Join(p.home, "store"))
	return a.openOther(p.store)
}

func (a *app) openOther(location string) (*store.Store, error) {
	a.bucket.Cache, a.bucket.CacheBytes = filepath.Join(a.home, "cache"), int64(a.cacheGiB*(1<<30))
	s, err := store.Open(location, a.bucket)
	if err != nil {
		return nil, err
	}
	var said sync.Map
	s.Warn = func(message string) {
		if _, again := said.LoadOrStore(message, true); !again {
			a.warn(message)
		}
	}
	return s, nil
}

// dial returns nil, and a closer that does nothing, if the user named no cluster.
func (p *places) dial(ctx context.Context) (cluster *workers.Cluster, closer func(), err error) {
	if !p.temporal.Named() {
		return nil, func() {}, nil
	}
	if cluster, err = workers.Dial(ctx, p.temporal); err != nil {
		return nil, nil, err
	}
	return cluster, cluster.Client.Close, nil
}
