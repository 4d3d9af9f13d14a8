package redistest

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
)

// WritePEM puts a certificate or key into a file that ends with the test.
func WritePEM(t testing.TB, kind string, der []byte) (path string) {
	path = filepath.Join(t.TempDir(), "file.pem")
	Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}
