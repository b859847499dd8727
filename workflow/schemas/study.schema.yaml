$schema: https://json-schema.org/draft/2020-12/schema
description: A study of one's own. It becomes a whole config, which the other schemas then check.
type: object
properties:
  study:
    type: object
    additionalProperties: false
    required: [name, algorithms, datasets]
    properties:
      name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$"}
      algorithms: {$ref: "#/$defs/names", type: array}
      datasets: {$ref: "#/$defs/names"}
      data: {type: object}
      params: {type: [object, array], items: {type: object}, additionalProperties: {minItems: 1}, minItems: 1}
      seeds: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 0, maximum: 4294967295}}
      protocol:
        if: {type: array}
        then: {minItems: 1, items: {$ref: "#/$defs/protocol"}}
        else: {$ref: "#/$defs/protocol"}
      most_rows: {type: integer, minimum: 1}
      scaling: {type: object, additionalProperties: false, properties: {rows: {}, columns: {type: integer}}}
      repeats: {type: integer, minimum: 1}
      seconds: {type: number, exclusiveMinimum: 0}
      memory_gb: {type: number, exclusiveMinimum: 0}
$defs:
  names: {type: [string, array], minItems: 1, uniqueItems: true, items: {type: string}}
  protocol: {enum: [same_rows, adbench]}
