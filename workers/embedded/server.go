package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
)

const (
	clusterName = "active"
	loopback    = "127.0.0.1"
)

// The server's own worker service is left out: it runs scanners, batches and schedules, and none are used.
var services = []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService}

// startServer starts Temporal on the folder's database, and returns each service's address.
// Only the holder of the folder's lock may call it.
func startServer(dir string) (temporal.Server, map[primitives.ServiceName]string, error) {
	keys := filepath.Join(dir, keysFile)
	if err := ensureKeys(keys); err != nil {
		return nil, nil, err
	}
	database, err := ensureDatabase(dir)
	if err != nil {
		return nil, nil, err
	}
	ports, err := freePorts(len(services))
	if err != nil {
		return nil, nil, err
	}
	mutual := config.GroupTLS{
		Server: config.ServerTLS{CertFile: keys, KeyFile: keys, ClientCAFiles: []string{keys}, RequireClientAuth: true},
		Client: config.ClientTLS{ServerName: serverName, RootCAFiles: []string{keys}},
	}
	cfg := &config.Config{
		Global: config.Global{
			Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: loopback},
			TLS:        config.RootTLS{Internode: mutual, Frontend: mutual},
		},
		Persistence: config.Persistence{
			DefaultStore: "file", VisibilityStore: "file", NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{"file": {SQL: database}},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            map[string]config.Service{},
	}
	addresses, hosts := map[primitives.ServiceName]string{}, map[primitives.ServiceName]static.Hosts{}
	var names []string
	for i, service := range services {
		addresses[service] = fmt.Sprintf("%s:%d", loopback, ports[i])
		hosts[service], names = static.SingleLocalHost(addresses[service]), append(names, string(service))
		cfg.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: loopback}}
	}
	hosts[primitives.WorkerService] = hosts[primitives.FrontendService] // must be named, and is never called
	cfg.PublicClient.HostPort = addresses[primitives.FrontendService]
	cfg.ClusterMetadata = &cluster.Config{
		FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
		ClusterInformation: map[string]cluster.ClusterInformation{
			clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: cfg.PublicClient.HostPort},
		},
	}
	logPath := filepath.Join(dir, logFile)
	if err := os.WriteFile(logPath, nil, 0o600); err != nil {
		return nil, nil, err
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg), temporal.ForServices(names), temporal.WithStaticHosts(hosts),
		temporal.WithLogger(log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error", OutputFile: logPath}))),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()), // the keys are the only gate
		temporal.WithDynamicConfigClient(dynamicconfig.StaticClient{
			dynamicconfig.EnableServerVersionCheck.Key():            false,
			dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
			dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		}),
	)
	if err != nil {
		return nil, nil, err
	}
	return server, addresses, server.Start()
}

// ensureDatabase sets the schema up unless a marker says that this was done: the set-up is not one transaction.
func ensureDatabase(dir string) (*config.SQL, error) {
	path, marker := filepath.Join(dir, databaseFile), filepath.Join(dir, schemaFile)
	database := &config.SQL{
		PluginName:        sqliteplugin.PluginName,
		DatabaseName:      (&url.URL{Path: path}).EscapedPath(), // it becomes part of a URI
		ConnectAttributes: map[string]string{"mode": "rwc", "journal_mode": "wal", "synchronous": "1"},
	}
	schema := sqlite.Version + " " + sqlite.VisibilityVersion + "\n"
	found, markerErr := os.ReadFile(marker)
	if _, err := os.Stat(path); err == nil && markerErr == nil {
		if string(found) != schema {
			return nil, fmt.Errorf("%s was made by another release; use that one, or delete the file, which loses no result or checkpoint", path)
		}
		return database, nil
	}
	for _, stale := range []string{marker, path, path + "-wal", path + "-shm"} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := sqlite.SetupSchema(database); err != nil {
		return nil, err
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return nil, err
	}
	if err := sqlite.CreateNamespaces(database, namespace); err != nil {
		return nil, err
	}
	return database, writePrivate(marker, []byte(schema))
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
