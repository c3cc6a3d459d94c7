// Makes the client library's types from the OpenAPI document, with no server running.
import { compile, type JSONSchema } from "json-schema-to-typescript";
import { Api } from "../src/api/http/api.ts";
import { apiRoutes, type RouteParts } from "../src/app/routes.ts";
import { buildDocument } from "../src/web/reference/document.ts";

export const TYPES_FILE = new URL("../src/client/generated.ts", import.meta.url);

const BANNER =
  "// Generated from the OpenAPI document by `npm run generate`. Do not edit: change the route's schema.\n";

/** Schemas that the client library knows by another name. */
const RENAMED: Record<string, string> = {
  Event: "FirmquoteEvent",
  NewKey: "KeyWithSecret",
  RelayChange: "RelayChanges",
};

/**
 * The server takes null for any optional field of a request. The types leave it out for these: it clears none of them,
 * and programs that read them back rely on there being no null. A new field needs no entry here.
 */
const NEVER_NULL = new Set(
  `all allocations allowPrivate counterpartyId creditLimits currency eventType expiresAt graceSeconds instrument label
  name positionLimit price quantity secret side suspended tokenPath ttlSeconds types`.split(/\s+/),
);

type Content = { content?: Record<string, { schema: JSONSchema }> };

/** The parts of an OpenAPI operation that its types are made from. */
interface Operation {
  operationId: string;
  summary: string;
  parameters?: { in: string; name: string; required?: boolean; schema: JSONSchema }[];
  requestBody?: Content;
  responses: Record<string, Content>;
}

/** The text of TYPES_FILE: a type for each named schema, and `Operations`. */
export async function clientTypes(): Promise<string> {
  // Declaring routes calls nothing that they are handed.
  const api = new Api(...([] as unknown as ConstructorParameters<typeof Api>));
  apiRoutes(api, {} as RouteParts);
  const { components, paths = {} } = buildDocument(api.app);

  const operations = Object.values(paths).flatMap((path) => Object.values(path) as Operation[]);
  const schemas = {
    ...(components?.schemas as Record<string, JSONSchema>),
    Operations: {
      ...objectOf(Object.fromEntries(operations.map((operation) => [operation.operationId, schemaOf(operation)]))),
      description: "What each route takes, and what it answers when it succeeds.",
    },
  };
  const options = { bannerComment: "", additionalProperties: false, style: { printWidth: 120 } };
  const types = Object.entries(schemas)
    .sort(([a], [b]) => a.localeCompare(b, "en"))
    .map(([name, schema]) => compile(forClient(schema), RENAMED[name] ?? name, options));
  return [BANNER, ...(await Promise.all(types))].join("\n");
}

function schemaOf({ summary, parameters = [], requestBody, responses }: Operation): JSONSchema {
  const schemasIn = ({ content = {} }: Content = {}) => [content["application/json"]?.schema ?? []].flat();
  const [body] = schemasIn(requestBody);
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  const query: JSONSchema = {
    ...objectOf(Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema]))),
    required: inQuery.filter(({ required }) => required).map(({ name }) => name),
    additionalProperties: false,
  };
  const anyOf = Object.entries(responses).flatMap(([status, answer]) => (status < "300" ? schemasIn(answer) : []));
  const parts = { ...(body && { body }), ...(inQuery.length > 0 && { query }), answer: { anyOf } };
  return { ...objectOf(parts), description: summary };
}

function objectOf(properties: Record<string, JSONSchema>): JSONSchema {
  return { type: "object", properties, required: Object.keys(properties) };
}

/** A schema as the client library's users meet it. A request is told by its refusing fields that it does not know. */
function forClient(schema: JSONSchema, inRequest = false): JSONSchema {
  const { $ref, description, type, format, properties, additionalProperties, items, allOf, anyOf, oneOf } = schema;
  const name = ($ref ?? (allOf?.length === 1 ? allOf[0]?.$ref : undefined))?.split("/").at(-1);
  if (name) return { description, tsType: RENAMED[name] ?? name };
  if (inRequest && format === "date-time") return { description, tsType: [type, "Date"].flat().join(" | ") };

  const isRequest = inRequest || additionalProperties === false;
  const inner = (part: JSONSchema) => forClient(part, isRequest);
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [
    name,
    inner(isRequest && NEVER_NULL.has(name) ? withoutNull(field) : field),
  ]);
  // Bounds on a list would make it a tuple, and an object that is open to any field would hide a misspelt one.
  const { minItems: _min, maxItems: _max, ...rest } = schema;
  return {
    ...rest,
    ...(additionalProperties instanceof Object && { additionalProperties: inner(additionalProperties) }),
    ...(properties && { properties: Object.fromEntries(fields), additionalProperties: false }),
    ...(items && { items: inner(items as JSONSchema) }),
    ...(allOf && { allOf: allOf.map(inner) }),
    ...(anyOf && { anyOf: anyOf.map(inner) }),
    ...(oneOf && { oneOf: oneOf.map(inner) }),
  };
}

function withoutNull(schema: JSONSchema): JSONSchema {
  return {
    ...schema,
    ...(Array.isArray(schema.type) && { type: schema.type.filter((type) => type !== "null") }),
    ...(schema.enum && { enum: schema.enum.filter((value) => value !== null) }),
    ...(schema.anyOf && { anyOf: schema.anyOf.filter(({ type }) => type !== "null") }),
  };
}
