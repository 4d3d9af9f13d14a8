package apitest

import (
	"io"
	"strings"
	"sync"
)

// A Log keeps what a server has logged, and passes it on to the test's output.
type Log struct {
	to   io.Writer
	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p)
	return l.to.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
