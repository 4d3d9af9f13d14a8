package handlers

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-playground/validator/v10"

	"github.com/hfexpire/hfexpire/api"
)

var rules = newValidator()

func newValidator() *validator.Validate {
	v := validator.New()
	v.RegisterTagNameFunc(func(field reflect.StructField) string { return field.Tag.Get("json") })
	// Only an absent member is empty to the rules: neither null nor "" is a
	// way to leave a condition out.
	v.RegisterCustomTypeFunc(func(field reflect.Value) any {
		member, _ := reflect.TypeAssert[api.Member](field)
		if !member.Present() {
			return ""
		}
		return cmp.Or(strings.TrimSpace(member.Text()), `""`)
	}, api.Member{})
	return v
}

// goNames are the parts of a validator's path that JSON does not have.
var goNames = regexp.MustCompile(`\b[A-Z]\w*\.`)

// validate checks a body against the rules in its tags.
func validate(body any) error {
	if _, none := body.(*noBody); none {
		return nil
	}
	err := rules.Struct(body)
	faults, ok := errors.AsType[validator.ValidationErrors](err)
	if !ok {
		return err
	}
	fault := faults[0]
	member, choices := goNames.ReplaceAllString(fault.Namespace(), ""), strings.ReplaceAll(fault.Param(), " ", ", ")
	switch {
	case fault.Tag() == "required":
		return invalid("%s is required", member)
	case fault.Value() == "null":
		return invalid("%s is null, which is also how JavaScript writes NaN; send one of %s, or leave it out", member, choices)
	default:
		return invalid("%s must be one of %s", member, choices)
	}
}
