//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

// A call is a request and what makes its reply right.
type call struct {
	// line is a method and a path, such as "GET /healthz".
	line string
	body string
	// want must be in the reply: exactly times times, if that is given.
	want  string
	times int
}

// send leaves out apitest's check against the OpenAPI document, which takes
// longer than a request.
func (c call) send(to apitest.Client) ([]byte, error) {
	method, path, _ := strings.Cut(c.line, " ")
	request, err := http.NewRequest(method, to.URL+path, strings.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	response, err := to.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%.200s: got %s %.300s", c.line, response.Status, reply)
	}
	return reply, err
}

func (c call) check(reply []byte) error {
	if found := bytes.Count(reply, []byte(c.want)); found == 0 || (c.times > 0 && found != c.times) {
		return fmt.Errorf("%.200s: %.100s is %d times in %.300s", c.line, c.want, found, reply)
	}
	return nil
}

func (c call) do(to apitest.Client) error {
	reply, err := c.send(to)
	if err != nil {
		return err
	}
	return c.check(reply)
}

func toJSON(body apitest.Obj) string {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// inParallel does jobs 0 to count-1, a few at a time.
func inParallel(t *testing.T, count int, job func(i int) error) {
	t.Helper()
	failures := make([]error, 8)
	var workers sync.WaitGroup
	for worker := range failures {
		workers.Go(func() {
			for i := worker; i < count && failures[worker] == nil; i += len(failures) {
				failures[worker] = job(i)
			}
		})
	}
	workers.Wait()
	redistest.Must(t, errors.Join(failures...))
}
