package api

// Members with no rule for the validator are tagged "-", since visiting them
// would take longer than the rest of a batch. The service reads and checks those.

// An Expiry says when something expires. A request gives at most one of the three.
type Expiry struct {
	// Seconds from now (60, 0.5, "60") or a duration ("90s", "1h30m", "7d"). Must be positive.
	TTL Member `json:"ttl" swaggertype:"number" extensions:"x-or-string" example:"60"`
	// Milliseconds from now. Must be positive.
	TTLMs Member `json:"ttl_ms" swaggertype:"integer" format:"int64"`
	// An RFC 3339 time with an offset. One that has passed expires the target now.
	ExpiresAt Member `json:"expires_at" swaggertype:"string" format:"date-time"`
}

// A TTLCondition makes a new TTL depend on the current one.
type TTLCondition struct {
	// Set the TTL only if there is none (nx), there is one (xx), or the new deadline is later (gt) or sooner (lt). No TTL counts as the latest.
	Condition Member `json:"condition" swaggertype:"string" enums:"nx,xx,gt,lt" validate:"omitempty,oneofci=nx xx gt lt"`
}

// A Presence makes a write depend on whether the field exists.
type Presence struct {
	// Write only if the field is absent, or only if it is present.
	OnlyIf Member `json:"only_if" swaggertype:"string" enums:"absent,present" validate:"omitempty,oneofci=absent present"`
}

// A Comparison makes a change depend on the field's value.
type Comparison struct {
	// Act only if the field holds this value.
	IfValue Member `json:"if_value" swaggertype:"string" extensions:"x-any-json"`
	// if_value, for bytes that are not UTF-8.
	IfValueBase64 Member `json:"if_value_base64" swaggertype:"string" format:"byte"`
}

// WriteOptions are shared by the writes of one field and of many.
type WriteOptions struct {
	// Keep the current TTL. With neither this nor an expiry, a write clears it.
	KeepTTL Member `json:"keep_ttl" swaggertype:"boolean" validate:"omitempty,oneofci=true false"`
	// Refuse new fields that would take the hash past this many live ones.
	MaxFields Member `json:"max_fields" swaggertype:"integer" minimum:"1" validate:"-"`
}

// A Content is the value to store.
type Content struct {
	// A string, or any other JSON value, which is stored as its JSON text. Required unless value_base64 is given.
	Value Member `json:"value" swaggertype:"string" extensions:"x-any-json" example:"s3cret"`
	// value, for bytes that are not UTF-8.
	ValueBase64 Member `json:"value_base64" swaggertype:"string" format:"byte"`
}

// An Addend is what to add to a counter, within which bounds.
type Addend struct {
	// An integer or a decimal; 1 if left out. Send it as a string if your language rounds large numbers.
	By Member `json:"by" swaggertype:"number" extensions:"x-or-string" example:"1"`
	// Refuse a result below this.
	Min Member `json:"min" swaggertype:"number" extensions:"x-or-string"`
	// Refuse a result above this.
	Max Member `json:"max" swaggertype:"number" extensions:"x-or-string"`
}

// A Cap limits a renewal.
type Cap struct {
	// An RFC 3339 time that the new deadline will not exceed.
	NotAfter Member `json:"not_after" swaggertype:"string" format:"date-time"`
}

// A Target names a hash, and maybe a field, inside a body.
type Target struct {
	// The hash. For /expire with no field, it may be a composite key such as @user@pwd.
	Key Member `json:"key" swaggertype:"string" example:"@user@pwd"`
	// key, for bytes that are not UTF-8.
	KeyBase64 Member `json:"key_base64" swaggertype:"string" format:"byte"`
	// The field.
	Field Member `json:"field" swaggertype:"string"`
	// field, for bytes that are not UTF-8.
	FieldBase64 Member `json:"field_base64" swaggertype:"string" format:"byte"`
}

// A TTLRequest sets the TTL of a field or of a whole hash.
type TTLRequest struct {
	Expiry `validate:"-"`
	TTLCondition
}

// A SetRequest writes one field.
type SetRequest struct {
	Content `validate:"-"`
	Expiry  `validate:"-"`
	WriteOptions
	Presence
	Comparison `validate:"-"`
}

// An IncrementRequest adds to a counter. Its expiry applies only if the field has none.
type IncrementRequest struct {
	Addend `validate:"-"`
	Expiry `validate:"-"`
	Presence
}

// A TouchRequest reads a field and renews it.
type TouchRequest struct {
	Expiry `validate:"-"`
	TTLCondition
	Comparison `validate:"-"`
	Cap        `validate:"-"`
}

// An ExpireRequest sets a TTL on what a key names.
type ExpireRequest struct {
	Target `validate:"-"`
	Expiry `validate:"-"`
	TTLCondition
}

// A WriteRequest changes many fields of one hash, all or nothing.
type WriteRequest struct {
	// The fields to write: name to value.
	Fields Map `json:"fields" swaggertype:"object,string" extensions:"x-any-json" example:"lang:en,theme:dark"`
	// More fields to write: name to a value in base64.
	FieldsBase64 Map `json:"fields_base64" swaggertype:"object,string"`
	// Name to ttl, for fields whose TTL differs from the request's.
	FieldTTLs Map `json:"field_ttls" swaggertype:"object,number" extensions:"x-or-string"`
	// The fields to delete.
	Delete List[Member] `json:"delete" swaggertype:"array,string"`
	// Name to value, for fields that must hold that value.
	IfValues Map `json:"if_values" swaggertype:"object,string" extensions:"x-any-json"`
	Expiry   `validate:"-"`
	WriteOptions
	Presence
}

// The kinds of Operation.
const (
	OpGet       = "get"
	OpSet       = "set"
	OpDelete    = "delete"
	OpIncrement = "increment"
	OpTouch     = "touch"
	OpGetTTL    = "get_ttl"
	OpSetTTL    = "set_ttl"
	OpClearTTL  = "clear_ttl"
)

// An Operation acts on one field, with the members of the matching route.
type Operation struct {
	// What to do.
	Op      Member `json:"op" swaggertype:"string" enums:"get,set,delete,increment,touch,get_ttl,set_ttl,clear_ttl" validate:"required,oneofci=get set delete increment touch get_ttl set_ttl clear_ttl"`
	Target  `validate:"-"`
	Content `validate:"-"`
	Expiry  `validate:"-"`
	TTLCondition
	WriteOptions
	Presence
	Comparison `validate:"-"`
	Addend     `validate:"-"`
	Cap        `validate:"-"`
}

// A BatchRequest is a list of operations. Those on one hash run in order.
type BatchRequest struct {
	// Up to 1,000 operations.
	Operations List[Operation] `json:"operations" validate:"required,dive"`
}
