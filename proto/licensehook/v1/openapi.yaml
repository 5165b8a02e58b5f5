# The heading of the generated OpenAPI document.
openapiOptions:
  file:
    - file: licensehook/v1/access.proto
      option:
        info:
          title: licensehook
          version: v1
        securityDefinitions:
          security:
            bearer:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: '"Bearer " followed by a token.'
        security:
          - securityRequirement:
              bearer: {}
