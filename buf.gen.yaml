# Run from the top folder, after `npm ci` in console/: console/node_modules/.bin/buf generate
version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: proto
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: proto
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: proto
    opt:
      - paths=source_relative
      - grpc_api_configuration=proto/licensehook/v1/routes.yaml
  - local: [go, tool, protoc-gen-openapiv2]
    out: proto/licensehook/v1
    strategy: all
    opt:
      - grpc_api_configuration=proto/licensehook/v1/routes.yaml
      - openapi_configuration=proto/licensehook/v1/openapi.yaml
      - allow_merge=true
      - merge_file_name=licensehook
      - json_names_for_fields=false
  - local: console/node_modules/.bin/protoc-gen-es
    out: console/src/gen
    opt: target=ts
