// Command describe finishes the API's OpenAPI files in a folder, after buf has generated the
// first. It marks the fields that replies give as null, and writes the same as OpenAPI 3.
package main

import (
	"cmp"
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: describe FOLDER")
	}
	if err := describe(filepath.Join(os.Args[1], "licensehook.swagger.json"), filepath.Join(os.Args[1], "licensehook.openapi.json")); err != nil {
		log.Fatal(err)
	}
}

func describe(swaggerPath, openAPIPath string) error {
	text, err := os.ReadFile(swaggerPath)
	if err != nil {
		return err
	}
	var swagger openapi2.T
	if err := json.Unmarshal(text, &swagger); err != nil {
		return err
	}
	protoregistry.GlobalFiles.RangeFilesByPackage("licensehook.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Messages().Len() {
			// A name that another package has too, such as Status, gets a longer prefix.
			message := file.Messages().Get(i)
			if schema := cmp.Or(swagger.Definitions["v1"+string(message.Name())], swagger.Definitions["licensehookV1"+string(message.Name())]); schema != nil {
				markNulls(message.Fields(), schema.Value)
			}
		}
		return true
	})
	if err := write(swaggerPath, &swagger); err != nil {
		return err
	}
	openAPI, err := openapi2conv.ToV3(&swagger)
	if err != nil {
		return err
	}
	return write(openAPIPath, openAPI)
}

// markNulls follows protojson: a message or a time that is not set is null, and an optional field or one of a oneof is left out.
func markNulls(fields protoreflect.FieldDescriptors, schema *openapi2.Schema) {
	for i := range fields.Len() {
		field := fields.Get(i)
		if field.Message() == nil || field.Cardinality() == protoreflect.Repeated || field.ContainingOneof() != nil {
			continue
		}
		property := schema.Properties[string(field.Name())]
		if property.Ref != "" {
			// Nothing may stand beside a reference.
			*property = openapi2.SchemaRef{Value: &openapi2.Schema{AllOf: openapi2.SchemaRefs{{Ref: property.Ref}}}}
		}
		property.Value.Extensions = map[string]any{"x-nullable": true}
	}
}

func write(path string, document any) error {
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
