package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/tidwall/redcon"
)

// The limits on one request.
const (
	maxRequestBytes = 64 << 20
	maxRequestArgs  = 1 << 20
	maxLineBytes    = 16 << 10
)

// A protocolError is a request that cannot be read, and ends the connection.
type protocolError string

func (e protocolError) Error() string { return string(e) }

const errTooLarge protocolError = "the hfexpire gateway takes requests of up to 64 MiB and 1048576 arguments"

// A requestReader reads requests. redcon's own reader believes the lengths that
// a client announces, and one line could make it spin or panic; this checks them
// first, and takes memory only for bytes that have arrived.
type requestReader struct {
	in   *bufio.Reader
	data []byte
	args [][]byte
}

func newRequestReader(client io.Reader) *requestReader {
	return &requestReader{in: bufio.NewReaderSize(client, maxLineBytes)}
}

// next returns a request that is not empty. It is valid until the next call.
func (r *requestReader) next() ([][]byte, error) {
	if cap(r.data) > maxLineBytes || cap(r.args) > maxLineBytes {
		r.data, r.args = nil, nil
	}
	for r.data, r.args = r.data[:0], r.args[:0]; len(r.args) == 0; {
		line, err := r.line()
		if err != nil {
			return nil, err
		}
		if line[0] == '*' {
			err = r.readArray(line)
		} else if len(bytes.TrimSpace(line)) > 0 {
			err = r.splitInline(line)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.args, nil
}

func (r *requestReader) line() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, protocolError("too big inline request")
	}
	return line, err
}

func (r *requestReader) splitInline(line []byte) error {
	command, err := redcon.Parse(line)
	if err != nil {
		return protocolError("unbalanced quotes in request")
	}
	r.args = command.Args
	return nil
}

func (r *requestReader) readArray(header []byte) error {
	count, ok := lengthIn(header)
	if !ok {
		return protocolError("invalid multibulk length")
	}
	if count > maxRequestArgs {
		return errTooLarge
	}
	for range count {
		header, err := r.line()
		if err != nil {
			return err
		}
		size, ok := lengthIn(header)
		if header[0] != '$' || !ok || size < 0 {
			return protocolError("invalid bulk length")
		}
		if size > maxRequestBytes-len(r.data) {
			return errTooLarge
		}
		if err := r.readArgument(size); err != nil {
			return err
		}
	}
	// The data may have moved as it grew.
	at := 0
	for i, arg := range r.args {
		r.args[i] = r.data[at : at+len(arg)]
		at += len(arg)
	}
	return nil
}

func (r *requestReader) readArgument(size int) error {
	start := len(r.data)
	for left := size; left > 0; {
		step := min(left, max(len(r.data), maxLineBytes))
		r.data = slices.Grow(r.data, step)[:len(r.data)+step]
		if _, err := io.ReadFull(r.in, r.data[len(r.data)-step:]); err != nil {
			return err
		}
		left -= step
	}
	r.args = append(r.args, r.data[start:])
	_, err := r.in.Discard(len("\r\n"))
	return err
}

// lengthIn reads a line such as "$5\r\n".
func lengthIn(header []byte) (int, bool) {
	digits, ok := bytes.CutSuffix(header[1:], []byte("\r\n"))
	length, err := strconv.Atoi(string(digits))
	return length, ok && err == nil
}
