package embedded

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"go.uber.org/dig"
	"go.uber.org/fx"
)

const (
	clusterName = "active"
	loopback    = "127.0.0.1"
)

// The server's own worker service is left out: it runs scanners, batches and schedules, and none are used.
var services = []primitives.ServiceName{
	primitives.FrontendService,
	primitives.HistoryService,
	primitives.MatchingService,
}

// Temporal describes the process for traces, even with tracing off, and fails if the user has no passwd entry.
// It has no option for that description.
func init() {
	temporal.ServiceTracingModule = fx.Options(temporal.ServiceTracingModule, fx.Replace(resource.Empty()))
}

// server is a running Temporal.
type server struct {
	temporal.Server
	addresses map[primitives.ServiceName]string
	fatal     fatalErrors
}

// startServer starts Temporal on the folder's database. A database holds no result, so one that is damaged is set
// aside for a new one. Only the holder of the folder's lock may call it.
func startServer(dir string, logger sdklog.Logger) (*server, error) {
	if err := checkSpace(dir); err != nil {
		return nil, err
	}
	if err := ensureKeys(filepath.Join(dir, keysFile)); err != nil {
		return nil, err
	}
	found, err := hasDatabase(dir)
	if err != nil {
		return nil, err
	}
	if found {
		s, failure := reopen(dir)
		if failure == nil {
			return s, nil
		}
		portTaken := errors.As(failure, new(*net.OpError))
		if portTaken || checkWritable(dir) != nil {
			return nil, failure // the database is not to blame
		}
		aside, err := setAside(dir)
		if err != nil {
			return nil, err
		}
		logger.Warn("the embedded server's database was damaged, and starts anew", "cause", failure, "kept", aside)
	}
	database := databaseConfig(dir)
	if err := createDatabase(dir, database); err != nil {
		return nil, err
	}
	return launch(dir, database)
}

func reopen(dir string) (*server, error) {
	if err := checkDatabase(dir); err != nil {
		return nil, err
	}
	return launch(dir, databaseConfig(dir))
}

func launch(dir string, database *config.SQL) (*server, error) {
	ports, err := freePorts(len(services))
	if err != nil {
		return nil, err
	}
	s := &server{addresses: map[primitives.ServiceName]string{}, fatal: make(fatalErrors, 1)}
	listeners := map[string]config.Service{}
	hosts := map[primitives.ServiceName]static.Hosts{}
	var names []string
	for i, service := range services {
		address := fmt.Sprintf("%s:%d", loopback, ports[i])
		s.addresses[service] = address
		listeners[string(service)] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: loopback}}
		hosts[service] = static.SingleLocalHost(address)
		names = append(names, string(service))
	}
	// Temporal wants an address for its worker service, and never calls it.
	hosts[primitives.WorkerService] = hosts[primitives.FrontendService]

	settings := serverConfig(filepath.Join(dir, keysFile), database, s.addresses[primitives.FrontendService])
	settings.Services = listeners
	logger, err := newServerLog(dir, s.fatal)
	if err != nil {
		return nil, err
	}
	err = s.start(
		temporal.WithConfig(settings),
		temporal.ForServices(names),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(logger),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()), // whoever has the keys may do anything
		temporal.WithDynamicConfigClient(dynamicconfig.StaticClient{
			dynamicconfig.EnableServerVersionCheck.Key():            false,
			dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
			dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		}),
	)
	if err != nil {
		return nil, dig.RootCause(err) // without the chain of constructors that led to it
	}
	return s, nil
}

// serverConfig describes a cluster of one process, with one history shard and mutual TLS on every port.
func serverConfig(keys string, database *config.SQL, frontend string) *config.Config {
	mutual := config.GroupTLS{
		Server: config.ServerTLS{CertFile: keys, KeyFile: keys, ClientCAFiles: []string{keys}, RequireClientAuth: true},
		Client: config.ClientTLS{ServerName: serverName, RootCAFiles: []string{keys}},
	}
	return &config.Config{
		Global: config.Global{
			Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: loopback},
			TLS:        config.RootTLS{Internode: mutual, Frontend: mutual},
		},
		Persistence: config.Persistence{
			DefaultStore:     "file",
			VisibilityStore:  "file",
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{"file": {SQL: database}},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: frontend},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
	}
}

// start builds and starts Temporal in a goroutine of its own, which a fatal error may end.
func (s *server) start(options ...temporal.ServerOption) error {
	started := make(chan error, 1)
	go func() {
		built, err := temporal.NewServer(options...)
		if err == nil {
			s.Server = built
			err = built.Start()
		}
		started <- err
	}()
	select {
	case err := <-started:
		return err
	case err := <-s.fatal:
		return err
	}
}

func freePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // only at the end, so that the ports differ
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
