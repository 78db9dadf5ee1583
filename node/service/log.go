package service

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cabecao-node/internal/wait"
	"cabecao-node/node"
)

func (s Definition) log() string { return filepath.Join(s.Dir, "service.log") }

// longestLog is the size past which the log is started afresh.
const longestLog = 5 << 20

// TrimLogs keeps the log of the node's service short, until ctx ends.
func TrimLogs(ctx context.Context, n *node.Node) error {
	for {
		if err := (Definition{Dir: n.State}).TrimLog(); err != nil {
			n.Options().Log.Warn("the log could not be trimmed", "error", err)
		}
		if !wait.Sleep(ctx, 10*time.Minute) {
			return nil
		}
	}
}

// TrimLog moves the text of a long log to service.log.old. The file itself stays, since the system holds it open.
func (s Definition) TrimLog() error {
	if info, err := os.Stat(s.log()); err != nil || info.Size() <= longestLog {
		return nil
	}
	text, err := os.ReadFile(s.log())
	if err != nil {
		return err
	}
	if err := write(s.log()+".old", text); err != nil {
		return err
	}
	return os.Truncate(s.log(), 0)
}

// logFile reads the log on systems that have no journal.
type logFile struct{}

func (logFile) Logs(ctx context.Context, s Definition, last int, follow bool, each func(string)) error {
	file, err := os.Open(s.log())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	var lines []string
	var partial string
	for reader, caughtUp := bufio.NewReader(file), false; ; {
		piece, err := reader.ReadString('\n')
		if partial += piece; err == nil {
			if lines, partial = append(lines, strings.TrimRight(partial, "\r\n")), ""; !caughtUp && len(lines) > last {
				lines = lines[1:]
			}
			continue
		} else if !errors.Is(err, io.EOF) {
			return err
		}
		for _, line := range lines {
			each(line)
		}
		if lines, caughtUp = nil, true; !follow || !wait.Sleep(ctx, 2*poll) {
			return nil
		}
		at, _ := file.Seek(0, io.SeekCurrent)
		if info, err := file.Stat(); err == nil && info.Size() < at { // it was trimmed
			_, _ = file.Seek(0, io.SeekStart)
		}
	}
}
