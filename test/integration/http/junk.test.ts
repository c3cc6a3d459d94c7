import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { deployForFile, expectCleanBooks } from "../../support/helpers.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { casesFor, routesOf } from "./cases.ts";

// Every place where the OpenAPI document says that a route reads something gets every piece of junk in turn, while the
// rest of the request stays valid, so that the junk reaches as far as it can.

const app = await deployForFile();
const { document, routes } = await routesOf(app);
const { cases, send } = await casesFor(app);

const TEXTS = [
  "",
  "\0",
  "'\"\\%{},$1",
  "__proto__",
  "-0",
  "9".repeat(18),
  "x".repeat(1900),
  "9999-12-31T23:59:59-23:59",
  "0001-01-01T00:00:00Z",
];
/** As JSON text, since JSON.stringify cannot write all of it. */
const VALUES = [
  ...TEXTS.map((text) => JSON.stringify(text)),
  '"\\ud800"',
  "null",
  "true",
  "-1",
  "0.5",
  "2147483648",
  "1e999",
  "[null]",
  '{"__proto__":{"toString":0},"length":1e9}',
];
const URL_PARTS = [
  ...TEXTS.map(encodeURIComponent),
  "%ff",
  "%ed%a0%80",
  "%",
  ...["\0", "9".repeat(19), "1970-01-01T00:00:00Z x"].map((key) => Buffer.from(key).toString("base64url")),
];
const HEADERS = ['"', "\xff", "wait=-1", "wait=1e999", "x".repeat(5000)];

/** The paths of a schema's fields, at every depth. The first item stands for an array's items. */
function placesIn(schema, path = []) {
  const { $ref, properties = {}, items, additionalProperties, allOf = [], anyOf = [], oneOf = [] } = schema;
  if ($ref) return placesIn(document.components.schemas[$ref.split("/").at(-1)], path);
  const fields = {
    ...properties,
    ...(items && { 0: items }),
    ...(additionalProperties && { USD: additionalProperties }),
  };
  return [
    path.join("."),
    ...Object.entries(fields).flatMap(([name, field]) => placesIn(field, [...path, name])),
    ...[...allOf, ...anyOf, ...oneOf].flatMap((variant) => placesIn(variant, path)),
  ];
}

function withValueAt(body, [name, ...rest], value) {
  if (!name) return value;
  return Object.assign(name === "0" ? [] : {}, body, { [name]: withValueAt(body?.[name], rest, value) });
}

/** Each way to spoil a valid request, as a label and a function. */
function* spoilersOf({ parameters = [], requestBody }) {
  for (const { name, in: where } of parameters) {
    for (const junk of where === "header" ? HEADERS : URL_PARTS) {
      const spoilt = {
        path: { id: junk },
        query: { query: `?${name}=${junk}` },
        header: { headers: { [name.toLowerCase()]: junk } },
      }[where];
      yield [`${where} ${name}: ${junk}`, (request) => ({ ...request, ...spoilt })];
    }
  }
  for (const place of new Set(requestBody ? placesIn(requestBody.content["application/json"].schema) : [])) {
    for (const junk of VALUES) {
      const spoil = (body) => JSON.stringify(withValueAt(body, place.split("."), "JUNK")).replace('"JUNK"', () => junk);
      yield [`body ${place}: ${junk}`, (request) => ({ ...request, body: spoil(request.body) })];
    }
  }
}

const reading = Object.entries(routes).filter(([, operation]) => [...spoilersOf(operation)].length > 0);

test.each(reading)(
  "junk anywhere in %s gets an answer that the route documents, and never a 500",
  async (route, operation) => {
    const faults = [];
    let request = await cases[route].prepare();
    for (const [label, spoil] of spoilersOf(operation)) {
      // A third of it, always the same, unless the run is thorough.
      if (!THOROUGH && crc32(route + label) % 3 > 0) continue;
      const spoilt = spoil(request);
      const { status, body, text } = await send(route, spoilt, { headers: spoilt.headers });
      const explained =
        status < 400 ||
        (body?.status === status && body.detail && (body.code !== "invalid_request" || body.errors.length > 0));
      if (!(status in operation.responses) || status === 500 || !explained)
        faults.push([label.slice(0, 80), status, text]);
      // Junk that was valid after all has used up the subject, and a 409 would shield the route from the rest.
      if (status < 300 && 409 in operation.responses) request = await cases[route].prepare();
    }
    expect(faults).toEqual([]);
  },
);

test("after all that junk, no process has logged an error and the books are clean", async () => {
  const lines = [...app.edges, ...app.workers].flatMap((running) => running.logs());
  expect(lines.filter(({ level }) => level >= 50)).toEqual([]);
  await expectCleanBooks(app);
});
