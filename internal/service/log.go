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
)

func (s Service) log() string { return filepath.Join(s.Dir, "service.log") }

// longestLog is the size past which the log is started afresh.
const longestLog = 5 << 20

// TrimLog moves the text of a long log to service.log.old. The file itself stays, since the system holds it open.
func (s Service) TrimLog() error {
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

func (logFile) Logs(ctx context.Context, s Service, last int, follow bool, each func(string)) error {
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
		if lines, caughtUp = nil, true; !follow || !sleep(ctx, 2*poll) {
			return nil
		}
		at, _ := file.Seek(0, io.SeekCurrent)
		if info, err := file.Stat(); err == nil && info.Size() < at { // it was trimmed
			_, _ = file.Seek(0, io.SeekStart)
		}
	}
}
