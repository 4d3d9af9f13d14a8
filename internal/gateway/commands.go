package gateway

import (
	"strconv"
	"strings"
	"time"

	"github.com/hfexpire/hfexpire/internal/service"
	"github.com/hfexpire/hfexpire/internal/store"
)

// A rewrite sends a request in another form, or returns false to let it go as it is.
type rewrite func(*session, request) bool

// A command is one that the gateway looks at.
type command struct {
	// The number of arguments is from least to most.
	least, most int
	rewrite     rewrite
	fromRedis8  bool
}

func (c command) takes(args int) bool { return c.least <= args && args <= c.most }

const (
	many = maxRequestArgs
	// few bounds the options of a command that Lua passes on whole, which it
	// cannot do for thousands. No valid request has more.
	few = 100
)

var commands = map[string]command{
	"hget":         {least: 2, most: 2, rewrite: readOnly("read_field")},
	"hexists":      {least: 2, most: 2, rewrite: readOnly("read_field")},
	"hstrlen":      {least: 2, most: 2, rewrite: readOnly("read_field")},
	"hmget":        {least: 2, most: many, rewrite: readOnly("hmget")},
	"hlen":         {least: 1, most: 1, rewrite: onKey("read_hash")},
	"hkeys":        {least: 1, most: 1, rewrite: onKey("read_hash")},
	"hvals":        {least: 1, most: 1, rewrite: onKey("read_hash")},
	"hscan":        {least: 2, most: few, rewrite: onKey("read_hash")},
	"hgetall":      {least: 1, most: 1, rewrite: hgetall},
	"hrandfield":   {least: 1, most: 3, rewrite: hrandfield},
	"hset":         {least: 3, most: many, rewrite: hset},
	"hmset":        {least: 3, most: many, rewrite: hset},
	"hsetnx":       {least: 3, most: 3, rewrite: onKey("update_field")},
	"hincrby":      {least: 3, most: 3, rewrite: onKey("update_field")},
	"hincrbyfloat": {least: 3, most: 3, rewrite: onKey("update_field")},
	"hdel":         {least: 2, most: many, rewrite: onKey("hdel")},

	"hexpire":      {least: 5, most: many, fromRedis8: true, rewrite: onFields("hexpire", parseHExpire)},
	"hpexpire":     {least: 5, most: many, fromRedis8: true, rewrite: onFields("hexpire", parseHExpire)},
	"hexpireat":    {least: 5, most: many, fromRedis8: true, rewrite: onFields("hexpire", parseHExpire)},
	"hpexpireat":   {least: 5, most: many, fromRedis8: true, rewrite: onFields("hexpire", parseHExpire)},
	"httl":         {least: 4, most: many, fromRedis8: true, rewrite: onFields("httl", parseFieldList)},
	"hpttl":        {least: 4, most: many, fromRedis8: true, rewrite: onFields("httl", parseFieldList)},
	"hexpiretime":  {least: 4, most: many, fromRedis8: true, rewrite: onFields("httl", parseFieldList)},
	"hpexpiretime": {least: 4, most: many, fromRedis8: true, rewrite: onFields("httl", parseFieldList)},
	"hpersist":     {least: 4, most: many, fromRedis8: true, rewrite: onFields("hpersist", parseFieldList)},
	"hgetdel":      {least: 4, most: many, fromRedis8: true, rewrite: onFields("hgetdel", parseFieldList)},
	"hgetex":       {least: 4, most: many, fromRedis8: true, rewrite: onFields("hgetex", parseHGetEx)},
	"hsetex":       {least: 5, most: many, fromRedis8: true, rewrite: onFields("hsetex", parseHSetEx)},

	"expire":      {least: 2, most: few, rewrite: keyOrField},
	"pexpire":     {least: 2, most: few, rewrite: keyOrField},
	"expireat":    {least: 2, most: few, rewrite: keyOrField},
	"pexpireat":   {least: 2, most: few, rewrite: keyOrField},
	"ttl":         {least: 1, most: 1, rewrite: keyOrField},
	"pttl":        {least: 1, most: 1, rewrite: keyOrField},
	"expiretime":  {least: 1, most: 1, rewrite: keyOrField},
	"pexpiretime": {least: 1, most: 1, rewrite: keyOrField},
	"persist":     {least: 1, most: 1, rewrite: keyOrField},

	"type":     {least: 1, most: 1, rewrite: inspectKey},
	"dump":     {least: 1, most: 1, rewrite: inspectKey},
	"restore":  {least: 3, most: few, rewrite: onKey("restore")},
	"move":     {least: 2, most: 2, rewrite: onKey("leave_database")},
	"del":      {least: 1, most: many, rewrite: countKeys},
	"unlink":   {least: 1, most: many, rewrite: countKeys},
	"exists":   {least: 1, most: many, rewrite: countKeys},
	"touch":    {least: 1, most: many, rewrite: countKeys},
	"rename":   {least: 2, most: 2, rewrite: onTwoKeys("carry")},
	"renamenx": {least: 2, most: 2, rewrite: onTwoKeys("carry")},
	"copy":     {least: 2, most: few, rewrite: onTwoKeys("copy")},
	"watch":    {least: 1, most: many, rewrite: watch},

	"client":  {least: 1, most: many, rewrite: note},
	"auth":    {least: 1, most: 2, rewrite: note},
	"hello":   {least: 1, most: many, rewrite: note},
	"multi":   {rewrite: note},
	"exec":    {rewrite: note},
	"discard": {rewrite: note},
	"reset":   {rewrite: note},
}

func note(s *session, r request) bool {
	switch r.name {
	case "client":
		s.tracking = s.tracking || lower(r.args[0]) == "tracking"
	case "auth":
		s.locked = false
	case "hello":
		s.resp3, s.locked = string(r.args[0]) == "3", s.locked && len(r.args) == 1
	default:
		s.inTransaction = r.name == "multi"
		s.resp3 = s.resp3 && r.name != "reset"
	}
	return false
}

func readOnly(script string) rewrite {
	return func(s *session, r request) bool {
		var declared [][]byte
		// Before 7.2, Redis tracks the keys that a script declares, not those it reads.
		if s.tracking {
			declared = r.args[:1]
		}
		s.eval(script, declared, []string{r.name}, r.args)
		return true
	}
}

func onKey(script string) rewrite {
	return func(s *session, r request) bool { return s.evalOnKey(script, r) }
}

func (s *session) evalOnKey(script string, r request) bool {
	s.eval(script, r.args[:1], []string{r.name}, r.args[1:])
	return true
}

func (s *session) evalOnWholeKey(r request, expiry store.Expiry) bool {
	s.eval("key", r.args[:1], []string{r.name, string(expiry)}, r.args[1:])
	return true
}

func inspectKey(s *session, r request) bool { return s.evalOnWholeKey(r, "") }

func hset(s *session, r request) bool { return len(r.args)%2 == 1 && s.evalOnKey("hset", r) }

func hgetall(s *session, r request) bool {
	if s.resp3 {
		return s.evalOnKey("read_map", r)
	}
	return s.evalOnKey("read_hash", r)
}

func hrandfield(s *session, r request) bool {
	if s.resp3 && len(r.args) == 3 {
		return s.evalOnKey("read_pairs", r)
	}
	return s.evalOnKey("read_hash", r)
}

func countKeys(s *session, r request) bool {
	s.eval("count_keys", r.args, []string{r.name, strconv.Itoa(len(r.args))}, nil)
	return true
}

func onTwoKeys(script string) rewrite {
	return func(s *session, r request) bool {
		s.eval(script, r.args[:2], []string{r.name}, r.args[1:])
		return true
	}
}

// watch adds each key's deadlines, so that a changed TTL aborts a transaction.
func watch(s *session, r request) bool {
	s.writeArray(1 + 2*len(r.args))
	s.writeString(r.name)
	s.writeAll(r.args)
	s.writeDeadlineKeys(r.args)
	return true
}

func onFields(script string, parse func(request) (fieldCommand, error)) rewrite {
	return func(s *session, r request) bool {
		switch parsed, err := parse(r); {
		case err != nil:
			s.fail("ERR " + err.Error())
		case s.reserved(string(r.args[0])):
			s.fail("ERR this key's name is reserved for hfexpire's bookkeeping")
		default:
			s.eval(script, r.args[:1], []string{r.name, string(parsed.expiry), parsed.condition}, parsed.fields)
			s.announce(parsed.expiry)
		}
		return true
	}
}

// keyOrField leaves it to the script to tell a composite key from one that exists.
func keyOrField(s *session, r request) bool {
	hash, field, composite := service.SplitComposite(string(r.args[0]))
	var expiry store.Expiry
	var conditions []string
	valid := true
	if len(r.args) > 1 {
		expiry, conditions, valid = parseExpire(r)
	}
	// Redis itself words the error for invalid arguments.
	if !composite || !valid || s.reserved(hash) {
		return s.evalOnWholeKey(r, expiry)
	}
	s.eval("composite", r.args[:1], []string{r.name, hash, field, string(expiry), strings.Join(conditions, " ")}, r.args[1:])
	s.announce(expiry)
	return true
}

// announce wakes the reaper for a deadline that may come before its next look
// at the index.
func (s *session) announce(expiry store.Expiry) {
	if in, ok := expiry.Remaining(); ok && in < time.Second {
		s.expect(max(in, time.Millisecond)) // Redis has yet to set it.
	}
}
