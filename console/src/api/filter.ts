import { fromJson, type DescMessage, type JsonObject, type MessageShape } from "@bufbuild/protobuf";

/**
 * Reads a list's request from a URL query, whose names are the request's fields and whose enum
 * values are short and in lower case (`state=dead`). Anything else is an error, because a
 * mistyped filter must never widen a bulk action to everything.
 */
export function parseFilter<S extends DescMessage>(schema: S, params: URLSearchParams): MessageShape<S> {
  const json: JsonObject = {};
  for (const [name, text] of params) {
    const field = schema.fields.find((f) => f.name === name);
    if (!field) throw new Error(`This screen has no filter named "${name}".`);
    if (name in json) throw new Error(`The filter "${name}" is given twice.`);
    const value = field.enum ? field.enum.values.find((v) => v.localName.toLowerCase() === text)?.name : text;
    if (value === undefined) throw new Error(`"${text}" is not a value of the filter "${name}".`);
    json[name] = value;
  }
  return fromJson(schema, json);
}

/** The URL form of an enum value: `param(WorkState, WorkState.DEAD)` is "dead", and unspecified is "". */
export const param = (names: Record<number, string>, value: number) => (value && names[value]?.toLowerCase()) || "";
