package embedded

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/redcon"
)

// Dial returns a connection in memory.
func (s *Server) Dial() (net.Conn, error) {
	if s.closing.Err() != nil {
		return nil, net.ErrClosed
	}
	client, server := net.Pipe()
	s.running.Go(func() { s.serve(server) })
	return client, nil
}

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.closing, func() { _ = conn.Close() })()
	for reader := redcon.NewReader(conn); ; {
		command, err := reader.ReadCommand()
		if err != nil {
			return
		}
		args := make([]string, len(command.Args))
		for i, arg := range command.Args {
			args[i] = string(arg)
		}
		if _, err := conn.Write(s.answer(args)); err != nil {
			return
		}
	}
}

// answer does the waiting of XREAD BLOCK itself, so that it holds no lock.
func (s *Server) answer(args []string) []byte {
	at := -1
	if strings.EqualFold(args[0], "XREAD") {
		at = slices.Index(args, "block")
	}
	if at < 0 {
		reply, _ := s.execute(args)
		return reply
	}
	ms, _ := strconv.Atoi(args[at+1])
	args = slices.Delete(args, at, at+2)
	for timeout := time.After(time.Duration(ms) * time.Millisecond); ; {
		reply, grown := s.execute(args)
		if string(reply) != "*-1\r\n" {
			return reply
		}
		select {
		case <-grown:
		case <-timeout:
			return reply
		case <-s.closing.Done():
			return reply
		}
	}
}

func (s *Server) execute(args []string) (reply []byte, grown <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	appends := s.database.appends
	reply = s.database.execute(args)
	if s.database.appends != appends {
		close(s.grown)
		s.grown = make(chan struct{})
	}
	return reply, s.grown
}
