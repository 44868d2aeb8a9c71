package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"go.temporal.io/server/common/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// fatalErrors gets what Temporal logs as fatal. Left alone, that would end the process with no word to the user.
type fatalErrors chan error

// OnWrite implements zapcore.CheckWriteHook. The code that logs expects not to go on, so its goroutine ends.
func (f fatalErrors) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	err := errors.New(entry.Message)
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			err = fmt.Errorf("%s: %w", entry.Message, cause)
		}
	}
	select {
	case f <- err:
	default: // the first one is enough
	}
	runtime.Goexit()
}

// newServerLog starts the server's log file anew.
func newServerLog(dir string, fatal fatalErrors) (log.Logger, error) {
	path := filepath.Join(dir, logFile)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	logger := log.BuildZapLogger(log.Config{Level: "error", OutputFile: path})
	if logger == nil {
		return nil, fmt.Errorf("%s cannot be opened", path)
	}
	return log.NewZapLogger(logger.WithOptions(zap.WithFatalHook(fatal))), nil
}
