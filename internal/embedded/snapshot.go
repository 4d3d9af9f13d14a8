package embedded

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
)

// The file is this header, a snapshot in gob, and the CRC-32 of both, big-endian.
const (
	headerStem = "hfexpire embedded store, format "
	header     = headerStem + "1\n"
)

// The names of these types' fields are stored format.
type (
	snapshot struct{ Keys []savedKey }

	// A savedKey is a hash, a sorted set or a stream. The embedded store has no
	// markers, since nobody could look at them.
	savedKey struct {
		Name string
		// Deadline is in Unix milliseconds, and 0 for none.
		Deadline int64
		// Fields alternates names and values.
		Fields  []string
		Scores  map[string]float64
		Entries []savedEntry
	}

	savedEntry struct {
		ID     string
		Values []string
	}
)

func readSnapshot(path string) (*snapshot, error) {
	content, err := os.ReadFile(path) //nolint:gosec // The operator chooses the folder.
	if errors.Is(err, fs.ErrNotExist) {
		return &snapshot{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the embedded store: %w", err)
	}
	var saved snapshot
	end := len(content) - crc32.Size
	intact := end >= len(header) && crc32.ChecksumIEEE(content[:end]) == binary.BigEndian.Uint32(content[end:])
	switch {
	case intact && bytes.HasPrefix(content, []byte(header)):
		if gob.NewDecoder(bytes.NewReader(content[len(header):end])).Decode(&saved) == nil {
			return &saved, nil
		}
	case intact && bytes.HasPrefix(content, []byte(headerStem)):
		return nil, fmt.Errorf("%s was written by a later release of hfexpire, and is left as it is: upgrade to open it", path)
	}
	return nil, fmt.Errorf("%s is damaged, and is left as it is: restore it from a backup, or move it away to start empty", path)
}

// writeSnapshot replaces the file in one step, so a crash leaves the old or the new.
func writeSnapshot(path string, s *snapshot) error {
	content := bytes.NewBufferString(header)
	if err := gob.NewEncoder(content).Encode(s); err != nil {
		return err
	}
	checked := binary.BigEndian.AppendUint32(content.Bytes(), crc32.ChecksumIEEE(content.Bytes()))

	// One fixed name, so that kills leave no pile of copies of expired values.
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) //nolint:gosec // As above.
	if err != nil {
		return err
	}
	_, err = draft.Write(checked)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
