import type { OpenAPIHono } from "@hono/zod-openapi";

type Document = ReturnType<OpenAPIHono["getOpenAPI31Document"]>;

/** The parts of JSON Schema that an example is made from. */
interface Schema {
  $ref?: string;
  type?: string | string[];
  example?: unknown;
  enum?: unknown[];
  minimum?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

const METHODS = ["get", "post", "put", "delete"] as const;

/**
 * The viewer fills its forms with examples, and TRY sends them. An example filter would hide every row, and an example
 * key or reference would be sent with every request. So this leaves a form with only what its request must have.
 */
export function startFormsEmpty(document: Document): Document {
  const schemas = (document.components?.schemas ?? {}) as Record<string, Schema>;
  const operations = Object.values(document.paths ?? {}).flatMap((path) => METHODS.flatMap((name) => path[name] ?? []));
  for (const { parameters = [], requestBody } of operations) {
    for (const parameter of parameters) {
      if ("in" in parameter && parameter.in !== "path") parameter["x-fill-example"] = "no";
    }
    const json = requestBody && "content" in requestBody ? requestBody.content["application/json"] : undefined;
    if (json) json.examples = { least: { summary: "Example", value: leastExample(json.schema as Schema, schemas) } };
  }
  return document;
}

/** A schema's own example, or else one that has only the required fields. */
function leastExample(schema: Schema, schemas: Record<string, Schema>): unknown {
  if (schema.example !== undefined) return schema.example;
  const named = schemas[schema.$ref?.split("/").at(-1) ?? ""];
  const inner = named ?? (schema.allOf ?? schema.anyOf ?? schema.oneOf)?.[0];
  if (inner) return leastExample(inner, schemas);
  if (schema.items) return [leastExample(schema.items, schemas)];
  if (schema.type !== "object") return schema.enum?.[0] ?? schema.minimum ?? "";
  const { required = [], properties = {} } = schema;
  return Object.fromEntries(required.map((name) => [name, leastExample(properties[name] ?? {}, schemas)]));
}
