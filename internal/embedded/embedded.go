// Package embedded is a Redis inside this process, for trying hfexpire out and
// for small use. It is miniredis, with what that lacks added: a file, and keys
// that expire. It opens no port.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// saveInterval leaves time to write the file within the second that a kill may lose.
const saveInterval = 250 * time.Millisecond

// A Server holds the data, and saves it whenever it has changed.
type Server struct {
	path string
	lock *flock.Flock
	log  *slog.Logger

	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	// mu makes each command and each snapshot atomic.
	mu       sync.Mutex
	database *database
	// grown is closed and replaced when a stream gets an entry.
	grown chan struct{}
}

// Open loads what is saved in a folder, which it creates if need be. It changes
// nothing if the file is damaged or another process is using the folder.
func Open(dir string, log *slog.Logger) (*Server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the data folder: %w", err)
	}
	s := &Server{path: filepath.Join(dir, "hfexpire.db"), lock: flock.New(filepath.Join(dir, "lock")), log: log, grown: make(chan struct{})}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another hfexpire is using the data folder %s: stop it, or give this one another --data-dir", dir)
	}
	saved, err := readSnapshot(s.path)
	if err == nil {
		s.database, err = newDatabase(saved)
	}
	if err != nil {
		return nil, errors.Join(err, s.lock.Unlock())
	}
	s.closing, s.close = context.WithCancel(context.Background())
	s.running.Go(s.keepSaving)
	return s, nil
}

// String names the store and its file.
func (s *Server) String() string { return "embedded, saved in " + s.path }

// Close ends all connections and saves.
func (s *Server) Close() error {
	s.close()
	s.running.Wait()
	return errors.Join(s.save(), s.lock.Unlock())
}

func (s *Server) keepSaving() {
	for failing := false; ; {
		select {
		case <-time.After(saveInterval):
		case <-s.closing.Done():
			return
		}
		err := s.save()
		switch {
		case err != nil && !failing:
			s.log.Error("the embedded store cannot save, and refuses writes until it can", "error", err)
		case err == nil && failing:
			s.log.Info("the embedded store saves again")
		}
		failing = err != nil
	}
}

func (s *Server) save() error {
	changed, err := s.takeSnapshot()
	if changed != nil {
		err = errors.Join(err, writeSnapshot(s.path, changed))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.database.unsaved = err != nil
	return err
}

// takeSnapshot returns nil if the file is up to date.
func (s *Server) takeSnapshot() (*snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.database
	if old.writes == old.writesSaved && !old.unsaved {
		return nil, nil
	}
	old.writesSaved = old.writes
	current := old.snapshot()
	if old.writes < writesPerDatabase {
		return current, nil
	}
	fresh, err := newDatabase(current)
	if err == nil {
		s.database = fresh
	}
	return current, err
}
