package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func TestTheREADMEsCommands(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		redistest.Missing(t, "curl")
	}
	readme, err := os.ReadFile(filepath.Join(redistest.Root(), "README.md"))
	redistest.Must(t, err)
	commands := regexp.MustCompile(`(?m)^curl .*`).FindAllString(string(readme), -1)
	answers := []string{`"ttl_ms":null`, `"ttl_ms":5000`, `"value":"s3cret"`, `"type":"expired","key":"user","field":"pwd"`, `"status":404`}
	if len(commands) != len(answers) {
		t.Fatalf("the README has %d curl commands, and this test knows the answers to %d", len(commands), len(answers))
	}

	redistest.Each(t, []redistest.Kind{redistest.Embedded, redistest.System}, func(t *testing.T, kind redistest.Kind) {
		var args []string
		if kind != redistest.Embedded {
			args = []string{"--redis", redistest.Start(t, kind).URL}
		}
		host := strings.Replace(apitest.StartProcess(t, args...).URL, "http://127.0.0.1", "localhost", 1)
		for i, command := range commands {
			output, err := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(command, "localhost:8080", host)).Output()
			if err != nil || !strings.Contains(string(output), answers[i]) {
				t.Fatalf("%s: got %s and %v, want %s", command, output, err, answers[i])
			}
		}
	})
}
