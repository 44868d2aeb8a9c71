package embedded

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/server/api/persistence/v1"
	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/proto"

	"github.com/ldfpg/ldfpg/step"
)

const schemaVersions = sqlite.Version + " " + sqlite.VisibilityVersion + "\n"

// databaseSuffixes end the names of the files that make up a database.
var databaseSuffixes = []string{"", "-wal", "-shm"}

// databaseURI returns the database's path as part of a URI.
func databaseURI(dir string) string {
	return (&url.URL{Path: filepath.Join(dir, databaseFile)}).EscapedPath()
}

func databaseConfig(dir string) *config.SQL {
	return &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: databaseURI(dir),
		ConnectAttributes: map[string]string{
			"mode": "rwc", "journal_mode": "wal", "synchronous": "1",
			// Temporal keeps one connection for each set of attributes for ever, even to a file that has been replaced.
			// SQLite ignores a pragma that it does not know.
			"ldfpg_start": "x" + rand.Text(),
		},
	}
}

// hasDatabase reports whether a database was set up to its end. The set-up is not one transaction, so the schema
// file is written after it.
func hasDatabase(dir string) (bool, error) {
	path := filepath.Join(dir, databaseFile)
	_, err := os.Stat(path)
	if err != nil {
		return false, unlessMissing(err)
	}
	found, err := os.ReadFile(filepath.Join(dir, schemaFile))
	if err != nil {
		return false, unlessMissing(err)
	}
	if schemaForm.Match(found) && string(found) != schemaVersions {
		return false, step.BadInput("%s was made by another release; "+
			"use that one, or delete the file, which loses no result or checkpoint", path)
	}
	return true, nil
}

// checkDatabase looks for damage, which the server might otherwise meet only in the middle of a run.
func checkDatabase(dir string) error {
	db, err := sql.Open("sqlite", "file:"+databaseURI(dir)+"?mode=ro&_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	defer db.Close()
	var verdict string
	if err := db.QueryRow("PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errors.New(verdict)
	}
	var name string
	if err := db.QueryRow("SELECT name FROM namespaces WHERE name = ?", Namespace).Scan(&name); err != nil {
		return fmt.Errorf("it lacks its namespace: %w", err)
	}
	// SQLite sees no damage inside a value. The server starts with these garbled, and then takes no run.
	if err := checkValues(db, "SELECT data FROM shards", new(persistence.ShardInfo)); err != nil {
		return err
	}
	return checkValues(db, "SELECT data FROM executions", new(persistence.WorkflowExecutionInfo))
}

// checkValues decodes each value that a query gives.
func checkValues(db *sql.DB, query string, into proto.Message) error {
	rows, err := db.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var value sql.RawBytes
		if err := rows.Scan(&value); err != nil {
			return err
		}
		if err := proto.Unmarshal(value, into); err != nil {
			return err
		}
	}
	return rows.Err()
}

// setAside renames a damaged database, and returns its new path.
func setAside(dir string) (string, error) {
	path := filepath.Join(dir, databaseFile)
	aside := path + ".damaged-" + time.Now().UTC().Format("20060102-150405.000")
	for _, suffix := range databaseSuffixes {
		if err := unlessMissing(os.Rename(path+suffix, aside+suffix)); err != nil {
			return "", err
		}
	}
	return aside, nil
}

// createDatabase clears what an unfinished set-up left, and sets up a new database.
func createDatabase(dir string, database *config.SQL) error {
	if err := unlessMissing(os.Remove(filepath.Join(dir, schemaFile))); err != nil {
		return err
	}
	for _, suffix := range databaseSuffixes {
		if err := unlessMissing(os.Remove(filepath.Join(dir, databaseFile+suffix))); err != nil {
			return err
		}
	}
	if err := sqlite.SetupSchema(database); err != nil {
		return err
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return err
	}
	if err := sqlite.CreateNamespaces(database, namespace); err != nil {
		return err
	}
	return writePrivate(filepath.Join(dir, schemaFile), []byte(schemaVersions))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
