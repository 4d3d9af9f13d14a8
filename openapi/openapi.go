// Package openapi holds the OpenAPI 3 document. It is generated from the
// annotations in internal/handlers and the types in api.
package openapi

import _ "embed" // for go:embed

//go:generate go run ./generate

// Document is the OpenAPI document in JSON.
//
//go:embed openapi.json
var Document string
