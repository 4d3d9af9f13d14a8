package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/hfexpire/hfexpire/internal/redistest"
)

// inChromium runs a file of node:test tests from testdata/ against a new server.
func inChromium(t *testing.T, script, secret string, args ...string) {
	t.Helper()
	redistest.NeedPackage(t, "playwright-core")
	chromium := "CHROMIUM=" + program(t, "chromium")
	env := append(startServer(t, secret, args...), chromium)
	t.Log(run(t, env, "node", "--test-reporter=spec", filepath.Join("e2e", "testdata", script)))
}

func TestConsole(t *testing.T) {
	t.Parallel()
	program(t, "curl")
	inChromium(t, "console.mjs", "", "--event-values", "markup")
}

func TestSwaggerUI(t *testing.T) {
	t.Parallel()
	inChromium(t, "swagger.mjs", "")
}

func TestPagesWithAToken(t *testing.T) {
	t.Parallel()
	program(t, "curl")
	inChromium(t, "token.mjs", token)
}
