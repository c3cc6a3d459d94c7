import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

/** Checks values against an OpenAPI document, more strictly than it asks: a field that it does not name is a fault. */
export function checkerOf(document) {
  const ajv = addFormats(new Ajv2020({ strict: false, allErrors: true }));
  const schemas = Object.entries(document.components.schemas).map(([name, schema]) => [name, closed(schema, false)]);
  ajv.addSchema({ $id: "api", components: { schemas: Object.fromEntries(schemas) } });
  const compiled = new Map();

  const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      path,
      method: method.toUpperCase(),
      pattern: new RegExp(`^${path.replace(/{\w+}/g, "[^/]+")}(\\?|$)`),
    })),
  );

  return {
    operations,
    operationOf: ({ method, path }) => operations.find((it) => it.method === method && it.pattern.test(path)),
    faultsOf(schema, value) {
      if (!compiled.has(schema)) compiled.set(schema, ajv.compile(closed(schema)));
      const validate = compiled.get(schema);
      return validate(value) ? [] : validate.errors.map((error) => `${error.instancePath} ${error.message}`);
    },
  };
}

/** A part of an `allOf` stays open, as does a named schema until it is used, since others add fields to them. */
function closed(schema, close = true) {
  const { $ref, properties, items, allOf, anyOf, oneOf } = schema;
  return {
    ...schema,
    ...($ref && { $ref: `api${$ref}` }),
    ...(properties && { properties: Object.fromEntries(Object.entries(properties).map(([k, v]) => [k, closed(v)])) }),
    ...(items && { items: closed(items) }),
    ...(allOf && { allOf: allOf.map((part) => closed(part, false)) }),
    ...(anyOf && { anyOf: anyOf.map((part) => closed(part)) }),
    ...(oneOf && { oneOf: oneOf.map((part) => closed(part)) }),
    ...(close && ($ref || properties || allOf) && { unevaluatedProperties: false }),
  };
}
