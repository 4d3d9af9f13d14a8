package store

import (
	"strconv"
	"time"
)

// An Op is one atomic operation on a hash. Run fills in its Result.
//
// Every operation first expires what is due among the fields that it touches,
// and ends with WrongType if the key holds something other than a hash.
type Op struct {
	Result
	name   string
	key    string
	args   []string
	writes bool
}

// Key is the name of the operation's hash.
func (op *Op) Key() string { return op.key }

// A Status is the outcome of an operation that Redis answered.
type Status string

// With any status but OK and Created, the operation has changed nothing.
const (
	OK              Status = "ok"
	Created         Status = "created"
	NotFound        Status = "not_found"
	ConditionFailed Status = "condition_failed"
	WrongType       Status = "wrong_type"
	NotANumber      Status = "not_a_number"
	OutOfRange      Status = "out_of_range"
	HashFull        Status = "hash_full"
	// TooFar is a TTL that ends after MaxDeadline.
	TooFar Status = "too_far"
	// ReplyFull is an operation that was not run because those before it have
	// returned MaxReplyBytes.
	ReplyFull Status = "reply_full"

	again  Status = "again"
	failed Status = "failed"
)

// A Result is what an operation came to.
type Result struct {
	// Err is set instead of Status if Redis did not carry the operation out.
	Err    error
	Status Status
	// Now is Redis's time during the operation.
	Now time.Time
	// Deadline is in Unix milliseconds, and 0 for none. After a refusal it is
	// that of the field in the way.
	Deadline int64
	// Value is the field's value, the cursor of Scan, or the type behind WrongType.
	Value string
	Count int
	Visit Visit
	items []any
}

// A Field is a live field. Its deadline is as in Result.
type Field struct {
	Name, Value string
	Deadline    int64
}

// Names returns the names that Scan found, or those in the way of Write.
func (r *Result) Names() []string {
	names := make([]string, len(r.items))
	for i, item := range r.items {
		names[i] = text(item)
	}
	return names
}

// Fields returns what Read found.
func (r *Result) Fields() []Field {
	fields := make([]Field, len(r.items)/3)
	for i := range fields {
		fields[i] = Field{Name: text(r.items[3*i]), Value: text(r.items[3*i+1]), Deadline: integer(r.items[3*i+2])}
	}
	return fields
}

// Deadlines returns what Soonest found, without values.
func (r *Result) Deadlines() []Field {
	fields := make([]Field, len(r.items)/2)
	for i := range fields {
		fields[i] = Field{Name: text(r.items[2*i]), Deadline: integer(r.items[2*i+1])}
	}
	return fields
}

// An Expiry says which deadline a field gets. The zero value is none.
type Expiry string

// Keep leaves a field's deadline as it is.
const Keep Expiry = "keep"

// After is a deadline that many milliseconds ahead on Redis's clock.
func After(ms int64) Expiry { return Expiry("+" + strconv.FormatInt(ms, 10)) }

// At is a deadline in Unix milliseconds. One that has passed expires the field.
func At(unixMS int64) Expiry { return Expiry(strconv.FormatInt(max(unixMS, 1), 10)) }

// Remaining is how far away the deadline is by this machine's clock, if there is one.
func (e Expiry) Remaining() (time.Duration, bool) {
	ms, err := strconv.ParseInt(string(e), 10, 64)
	if err != nil {
		return 0, false
	}
	if e[0] == '+' {
		ms += time.Now().UnixMilli()
	}
	return time.Until(time.UnixMilli(ms + 1)), true
}

// Conditions guard an operation. Each constructor names those that it heeds.
type Conditions struct {
	// TTL is "nx", "xx", "gt" or "lt", and compares the new deadline with the old.
	TTL string
	// OnlyIf is "absent" or "present".
	OnlyIf  string
	IfValue *string
	// MaxFields refuses new fields beyond that many live ones, unless it is 0.
	MaxFields int64
	// Min and Max bound a counter. They are JSON numbers, like its increment.
	Min, Max string
	// NotAfter caps the new deadline.
	NotAfter Expiry
}

func (c Conditions) ifValue() string {
	if c.IfValue == nil {
		return ""
	}
	return "=" + *c.IfValue
}

func (c Conditions) maxFields() string {
	if c.MaxFields == 0 {
		return ""
	}
	return strconv.FormatInt(c.MaxFields, 10)
}

const withValue = "value"

// change builds a writing operation. Of the arguments after the required ones,
// those that are empty at the end are left out, which saves Redis time.
func change(name, key string, required int, args ...string) *Op {
	for len(args) > required && args[len(args)-1] == "" {
		args = args[:len(args)-1]
	}
	return &Op{name: name, key: key, args: args, writes: true}
}

func query(name, key string, args ...string) *Op { return &Op{name: name, key: key, args: args} }

// Get reads a field's value and deadline.
func Get(key, field string) *Op { return query("get", key, field, withValue) }

// GetTTL reads a field's deadline.
func GetTTL(key, field string) *Op { return query("get", key, field) }

// Set writes a field, under OnlyIf, IfValue and MaxFields.
func Set(key, field, value string, expiry Expiry, c Conditions) *Op {
	return change("set", key, 2, field, value, string(expiry), c.OnlyIf, c.maxFields(), c.ifValue())
}

// Delete removes a field, under IfValue, and returns it.
func Delete(key, field string, c Conditions) *Op {
	return change("delete", key, 1, field, c.ifValue())
}

// Increment adds to a field, under OnlyIf, Min and Max. A missing field counts
// as 0. The expiry applies only if the field has none. The numbers must have at
// most 20 digits before the point and 30 after it.
func Increment(key, field, by string, expiry Expiry, c Conditions) *Op {
	return change("increment", key, 2, field, by, string(expiry), c.OnlyIf, c.Min, c.Max)
}

// SetTTL gives an existing field a deadline, under TTL.
func SetTTL(key, field string, expiry Expiry, c Conditions) *Op {
	return change("renew", key, 2, field, string(expiry), c.TTL)
}

// Touch is SetTTL that also heeds IfValue and NotAfter, and reads the value.
func Touch(key, field string, expiry Expiry, c Conditions) *Op {
	return change("renew", key, 2, field, string(expiry), c.TTL, withValue, string(c.NotAfter), c.ifValue())
}

// ClearTTL makes an existing field permanent.
func ClearTTL(key, field string) *Op { return change("persist", key, 1, field) }

// Describe reads a hash's own deadline and its exact number of live fields.
func Describe(key string) *Op { return query("describe", key) }

// DeleteHash removes a hash, in the same short time whatever its size.
func DeleteHash(key string) *Op { return change("delete_hash", key, 0) }

// SetHashTTL gives an existing hash a deadline of its own, under TTL.
func SetHashTTL(key string, expiry Expiry, c Conditions) *Op {
	return change("renew_hash", key, 1, string(expiry), c.TTL)
}

// ClearHashTTL removes a hash's own deadline.
func ClearHashTTL(key string) *Op { return change("persist_hash", key, 0) }

// A Patch is a set of changes to one hash. No field is both set and deleted.
type Patch struct {
	Set    []Assignment
	Delete []string
	// IfValues are fields that must hold these values; their expiry is unused.
	IfValues []Assignment
	// Replace also removes every field that is not set.
	Replace bool
}

// An Assignment is a field of a Patch.
type Assignment struct {
	Name, Value string
	Expiry      Expiry
}

// Write applies a patch, all or nothing, under OnlyIf and MaxFields. Its Count
// is that of the hash afterwards.
func Write(key string, patch Patch, c Conditions) *Op {
	name, mode := "write", "merge"
	if len(patch.Set) == 0 {
		name = "erase" // goes on at maxmemory
	}
	if patch.Replace {
		mode = "replace"
	}
	args := make([]string, 0, 3+4*(len(patch.Set)+len(patch.Delete)+len(patch.IfValues)))
	args = append(args, mode, c.OnlyIf, c.maxFields())
	for _, field := range patch.IfValues {
		args = append(args, "check", field.Name, Conditions{IfValue: &field.Value}.ifValue(), "")
	}
	for _, field := range patch.Set {
		args = append(args, "set", field.Name, field.Value, string(field.Expiry))
	}
	for _, field := range patch.Delete {
		args = append(args, "delete", field, "", "")
	}
	return change(name, key, len(args), args...)
}

// Scan visits about count fields from a cursor on ("0" at both ends), and names
// those that may start with prefix, live or not. Its Count is their values' size.
func Scan(key, cursor string, count int, prefix string) *Op {
	return query("scan", key, cursor, strconv.Itoa(count), prefixPattern(prefix))
}

// Soonest lists up to limit live fields by deadline, after the given one.
func Soonest(key string, limit int, after Field) *Op {
	return query("soonest", key, strconv.Itoa(limit), strconv.FormatInt(after.Deadline, 10), after.Name)
}

// Read returns those of the named fields that are live. It stops once it has a
// page's worth of bytes, and its Count is the number of names it got through.
func Read(key string, names []string) *Op { return query("read", key, names...) }
