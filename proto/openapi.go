// Package proto holds the API's OpenAPI files, for the server to hand out. The API itself is in licensehook/v1.
package proto

import "embed"

// OpenAPI has licensehook/v1/licensehook.openapi.json, and the same as OpenAPI 2 in licensehook.swagger.json.
//
//go:embed licensehook/v1/*.json
var OpenAPI embed.FS
