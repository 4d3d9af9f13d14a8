package lualink_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hfexpire/hfexpire/internal/lualink"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func TestAScriptHasWhatItsEntryReaches(t *testing.T) {
	library := lualink.Library{}.With(fstest.MapFS{"lua/a.lua": {Data: []byte(`-- unused is not needed.
function main()
  local t = {}
  return twice('unused = ') .. (t.unused or '')..END
end

function unused() error('included') end

function twice(text)
  return text .. text
end
`)}})
	everyByte := []byte("redis.call( twice -- rare\n")
	for b := range 256 {
		everyByte = append(everyByte, byte(b), '1')
	}
	library.Define("END", "("+lualink.Quote(string(everyByte))+")")
	script := library.Link("main")
	if strings.Contains(script, "included") {
		t.Fatal(script)
	}
	got, err := redistest.Start(t, redistest.Embedded).Client.Eval(t.Context(), script, nil).Text()
	if err != nil || got != "unused = unused = "+string(everyByte) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestRareDefinitionsAreEvaluatedOnceAndOnlyIfCalledFor(t *testing.T) {
	library := lualink.Library{}.With(fstest.MapFS{"lua/a.lua": {Data: []byte(`LIMIT = 2

shared = 0

evaluations = redis.call('INCR', 'evaluations')

function bump() -- rare
  shared = shared + evaluations
end

function main()
  for _ = 1, ARGV[1] + 0 do bump() end
  return shared .. ' of LIMIT ' .. LIMIT
end
`)}})
	client := redistest.Start(t, redistest.System).Client
	for bumps, want := range []string{"0 of LIMIT 2", "1 of LIMIT 2", "4 of LIMIT 2"} {
		if got, err := client.Eval(t.Context(), library.Link("main"), nil, bumps).Text(); err != nil || got != want {
			t.Errorf("%d calls gave %q, %v; want %q", bumps, got, err, want)
		}
	}
}
