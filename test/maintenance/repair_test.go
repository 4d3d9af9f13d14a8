package maintenance

import (
	"net/http"
	"testing"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func TestRepairMendsEveryKindOfDamage(t *testing.T) {
	kinds := []redistest.Kind{redistest.Redis62, redistest.System, redistest.Valkey91, redistest.Cluster}
	redistest.Each(t, kinds, func(t *testing.T, kind redistest.Kind) {
		d, r := start(t, kind)
		r.Fill("big", 1200, inAnHour)
		for _, hash := range []string{"a@b", "gone", "replaced", "mortal", "persisted"} {
			r.Fill(hash, 3, inAnHour)
		}
		r.Do("PUT /hashes/persisted/ttl", apitest.Obj{"ttl": 60}).Want(http.StatusOK)
		run(t, d, "repair").want(t, findings{})

		big, odd := prefixOf(t, d, "big"), prefixOf(t, d, "a@b")
		do(t, d, "ZREM", big+"Index", "big")
		do(t, d, "ZADD", odd+"Index", 1<<45, "a@b")
		do(t, d, "EXPIRE", "mortal", 600)
		do(t, d, "PERSIST", "persisted")
		do(t, d, "DEL", big+"@big@f7", big+"@big@f1100")
		do(t, d, "PERSIST", odd+"*a@b*f0")
		do(t, d, "SET", odd+"*a@b*f1", "1", "KEEPTTL")
		do(t, d, "HDEL", "big", "f0", "f1199")
		do(t, d, "DEL", "gone")
		do(t, d, "SET", "replaced", "a string")
		do(t, d, "SET", big+"@big@stray", "1")
		do(t, d, "ZADD", big+"Index", 1<<45, "{big}stray", 1<<45, big+"Retired1:big")
		do(t, d, "HSET", big+"HashDeadlines", "{big}stray", 1<<45)
		damage := findings{
			"misindexed": 4, "missing_markers": 4, "orphaned_deadlines": 8,
			"orphaned_markers": 1, "orphaned_index_entries": 2, "orphaned_hash_deadlines": 1,
		}

		dryRun(t, d, "repair").want(t, damage)
		run(t, d, "repair").want(t, damage)
		redistest.Must(t, d.Inconsistency(t.Context(), true))
		run(t, d, "repair").want(t, findings{})
		r.Get("/hashes/big").WantCount(1198)
		if value, events := do(t, d, "GET", "replaced"), r.Events(); value != "a string" || len(events) > 0 {
			t.Fatalf("the string is %v, and there are %d events", value, len(events))
		}
	})
}

func TestRepairGivesLostWorkBackToTheReaper(t *testing.T) {
	redistest.Each(t, []redistest.Kind{redistest.System, redistest.Cluster}, func(t *testing.T, kind redistest.Kind) {
		d, r := start(t, kind)
		for hash, count := range map[string]int{"{h}retired": 600, "{h}due": 2, "{h}announced": 1} {
			r.Fill(hash, count, inAnHour)
		}
		index := prefixOf(t, d, "{h}due") + "Index"
		makeDue(t, d, "{h}due", 2)
		r.Do("DELETE "+apitest.HashPath("{h}retired"), nil).Want(http.StatusNoContent)
		r.Do("PUT "+apitest.FieldPath("{h}announced", "f0")+"/ttl", apitest.Obj{"expires_at": apitest.Time(1)}).Want(http.StatusOK)
		lost := int(do(t, d, "ZCARD", index).(int64))
		do(t, d, "DEL", index)

		if found := run(t, d, "repair"); found["misindexed"] != lost {
			t.Fatalf("found %v after the loss of %d index entries", found, lost)
		}
		r.Release()
		d.AwaitNoBookkeeping(t)
		redistest.Await(t, "three events", func() bool { return len(r.Events()) == 3 })
	})
}

func TestRepairFindsNothingUnderLoad(t *testing.T) {
	t.Parallel()
	d, r := start(t, redistest.System)
	r.Fill("busy", 1200, inAnHour)
	r.Release()
	whileWriting(t, r, "busy", func() {
		for range 3 {
			run(t, d, "repair").want(t, findings{})
		}
	})
	d.AwaitConsistency(t, true)
}

func TestRepairWithoutMarkersDropsThem(t *testing.T) {
	t.Parallel()
	d, r := start(t, redistest.System)
	r.Fill("h", 3, inAnHour)
	run(t, d, "repair", "--markers=false").want(t, findings{"orphaned_markers": 3})
	redistest.Must(t, d.Inconsistency(t.Context(), false))
}

func TestRepairAtTheMemoryLimitRestoresOnlyTheIndex(t *testing.T) {
	t.Parallel()
	d, r := start(t, redistest.System)
	r.Fill("h", 3, inAnHour)
	do(t, d, "DEL", "_hfexpireIndex", "_hfexpire@h@f0")
	do(t, d, "CONFIG", "SET", "maxmemory", 1)
	run(t, d, "repair").want(t, findings{"misindexed": 1, "markers_without_room": 1})
	do(t, d, "CONFIG", "SET", "maxmemory", 0)
	run(t, d, "repair").want(t, findings{"missing_markers": 1})
}

func TestRepairLeavesForeignKeysAlone(t *testing.T) {
	t.Parallel()
	d, r := start(t, redistest.System)
	r.Fill("h", 1, inAnHour)
	do(t, d, "DEL", "_hfexpire@h@f0")
	for _, key := range []string{"_hfexpire_list", "_hfexpire@h@f0", "_hfexpireUnknown"} {
		do(t, d, "RPUSH", key, "item")
	}
	before := digest(t, d)
	run(t, d, "repair").want(t, findings{"foreign_keys": 2})
	if digest(t, d) != before {
		t.Fatal("repair has changed the data")
	}
}
