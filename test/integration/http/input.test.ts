import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import { deployForFile, expectInvalid, newKey, outcomeOf, verdict } from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty();
const MAX_BODY = 2 * 1024 * 1024;
const clean = JSON.stringify(termsFor(owner));
const issue = (terms) => desk.post("/v1/quotes", termsFor(owner, terms));
/** With a field's JSON written by hand. */
const issueRaw = (field, json) =>
  desk.post("/v1/quotes", JSON.stringify(termsFor(owner, { [field]: "RAW" })).replace('"RAW"', json));

describe("as the clean request", () => {
  test.each([
    ["a body with a byte-order mark", `\ufeff${clean}`, {}],
    ["a body with no Content-Type", clean, {}],
    ["a body with curl's default Content-Type", clean, { "content-type": "application/x-www-form-urlencoded" }],
    [
      "a body with Windows line ends",
      `${JSON.stringify(termsFor(owner), null, "\t").replaceAll("\n", "\r\n")}\r\n`,
      {},
    ],
    ["an instrument in full-width letters", termsFor(owner, { instrument: "ＥＵＲ／ｕｓｄ" }), {}],
    ["a body of exactly 2 MiB", clean.padEnd(MAX_BODY), {}],
    [
      "words in another letter case or with spaces around them",
      termsFor(owner, { side: " Buy", currency: "usd ", instrument: "eur/usd\n" }),
      {},
    ],
    [
      "decimals with a sign, spare zeros or as numbers",
      termsFor(owner, { quantity: " +010.00", price: 1, ttlSeconds: "3600" }),
      {},
    ],
  ])("%s is read", async (_, body, headers) => {
    // Only the same terms get the same quote under one key.
    const key = newKey();
    const quote = await ok(desk.post("/v1/quotes", clean, { ...key, headers: { "content-type": "application/json" } }));
    expect(await ok(desk.post("/v1/quotes", body, { ...key, headers }))).toEqual(quote);
  });

  test("a token with white space around it is read", async () => {
    const { token } = await app.quote(owner);
    expect(await outcomeOf(owner.accept({ token: ` \t${token}\r\n` }))).toBe("accepted");
  });

  test("a time with any offset is read, and goes out in UTC with milliseconds", async () => {
    const day = new Date(Date.now() + 5 * 86_400_000).toISOString().slice(0, 10);
    for (const time of ["T15:30:00+05:30", "t10:00:00z", " 10:00:00.000000Z", "T02:00:00-08:00"]) {
      expect((await ok(issue({ expiresAt: day + time }))).expiresAt).toBe(`${day}T10:00:00.000Z`);
    }
  });
});

describe("a 400 that names the field and the cause", () => {
  test.each([
    ["price", '"1,000.50"', /separators/],
    ["price", '"1,5"', /point/],
    ["price", '"1e"', /plain decimal/],
    ["price", '"$5"', /plain decimal/],
    ["price", '""', /decimal/],
    ["price", "0.30000000000000004", /as a string/],
    ["price", "100000000000000001", /as a string/],
    ["price", "1.00000000000000001", /as a string/],
    ["price", "1e400", /as a string/],
    ["price", "1e-400", /as a string/],
    ["price", '"1000000000000000000"', /18 digits/],
    ["price", '"0.0000000000000000001"', /18 digits/],
    ["quantity", '"0.0"', /above zero/],
    ["quantity", "-1", /above zero/],
    ["ttlSeconds", "60.000000000000000001", /digits/],
    ["side", '"bid"', /"buy" or "sell"/],
    ["currency", '"US$"', /letters or digits/],
    ["instrument", '"EUR\\u200b/USD"', /invisible/],
    ["instrument", '"EUR/USD\\ufe0f"', /invisible/],
    ["instrument", '".."', /\w/],
    ["expiresAt", '"2030-01-31T09:30:00"', /offset/],
    ["expiresAt", '"2030-02-30T09:30:00Z"', /RFC 3339/],
    ["expiresAt", "1900000000", /RFC 3339/],
    ["expires_at", '"2030-01-31T09:30:00Z"', /not a known field.*expiresAt/],
    ["price", '"1","price":"2"', /twice/],
  ])("answers %s: %s", (field, json, cause) => expectInvalid(issueRaw(field, json), field, cause));

  test.each([
    ["a NUL", "a\0b"],
    ["a lone surrogate", "a\ud83db"],
  ])("answers %s in any text", async (_, bad) => {
    const { token } = await app.quote(owner);
    for (const field of ["instrument", "unit", "reference", "description"])
      await expectInvalid(issue({ [field]: bad }), field, /NUL/);
    await expectInvalid(desk.put(`/v1/counterparties/${owner.id}`, { name: bad }), "name", /NUL/);
    await expectInvalid(desk.post("/v1/keys", { role: "ops", label: bad }), "label", /NUL/);
    await expectInvalid(owner.accept({ token: bad }), "token", /NUL/);
    await expectInvalid(owner.accept({ token }, { reference: bad }), "reference", /NUL/);
    await expectInvalid(owner.accept({ token }, { metadata: { note: bad } }), "metadata.note", /NUL/);
    await expectInvalid(owner.accept({ token }, { metadata: { [bad]: 1 } }), `metadata.${bad}`, /NUL/);
    expect(await outcomeOf(owner.accept({ token }))).toBe("accepted");
  });

  test.each([
    ["instrument", 64],
    ["currency", 12],
    ["reference", 255],
    ["description", 2000],
  ])("answers a %s of more than %i characters", async (field, most) => {
    expect(await verdict(issue({ [field]: "A".repeat(most) }))).toBe("201");
    await expectInvalid(issue({ [field]: "A".repeat(most + 1) }), field, new RegExp(`${most}`));
  });

  test("answers metadata that is nested, is over 1 KiB or holds a number that would be rounded", async () => {
    const place = (metadata) =>
      owner.post("/v1/orders", JSON.stringify(TERMS).replace("}", `,"metadata":${metadata}}`));
    await expectInvalid(place('{"a":{"b":1}}'), "metadata.a");
    await expectInvalid(place('{"id":12345678901234567891}'), "metadata.id", /as a string/);
    await expectInvalid(place(`{"a":"${"é".repeat(509)}"}`), "metadata", /1 KiB/);
    expect(await verdict(place(`{"a":"${"é".repeat(508)}"}`))).toBe("201");
  });

  // Normalising these marks would take minutes, during which the edge would serve nobody.
  test("answers an instrument of a million combining marks", async () => {
    await expectInvalid(issue({ instrument: `a${"\u0301\u0316".repeat(500_000)}` }), "instrument");
  });

  test("answers metadata of thousands of fields as a whole, without looking at each", async () => {
    const metadata = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [i, {}]));
    expect((await owner.post("/v1/orders", { ...TERMS, metadata })).body.errors).toMatchObject([{ path: "metadata" }]);
  });

  test("answers terms that are put in the query string, where they would be ignored", async () => {
    const { token } = await app.quote(owner);
    await expectInvalid(owner.post("/v1/accepts?quantity=1", { token }), "quantity");
    await expectInvalid(desk.post("/v1/quotes/cancel?instrument=TIN", { all: true }), "instrument");
    expect(await outcomeOf(owner.accept({ token }))).toBe("accepted");
  });

  test("answers a field called __proto__, which is not ignored", async () => {
    await expectInvalid(desk.post("/v1/quotes", clean.replace("{", '{"__proto__":{"price":"2"},')), "__proto__");
  });

  test.each([
    ["is cut short", clean.slice(0, -1), /JSON/],
    ["is a form", "price=1&quantity=10", /JSON/],
    ["is an array", "[]", /object/],
    ["is nested a million deep", "[".repeat(1e6) + "]".repeat(1e6), /object/],
    ["is one string of a million escapes", `"${"\\n".repeat(1e6)}"`, /object/],
    ["is Latin-1", Buffer.from(JSON.stringify(termsFor(owner, { unit: "m³" })), "latin1"), /UTF-8/],
  ])("answers a body that %s", (_, body, cause) => expectInvalid(desk.post("/v1/quotes", body), "", cause));
});

test("an error is problem JSON with a stable code", async () => {
  const { headers, body } = await desk.get("/v1/nothing");
  expect(headers["content-type"]).toBe("application/problem+json");
  expect(body).toMatchObject({
    status: 404,
    code: "not_found",
    type: expect.any(String),
    title: expect.any(String),
    detail: expect.any(String),
  });
});

test("text comes back as it was sent", async () => {
  const text = `Robert'); -- <b>"é"</b> \\u0000 $1 {a,b} \t\n\u2028 🏦`;
  const quote = await app.quote(owner, { reference: text, description: text });
  const { trade } = await ok(owner.accept(quote, { reference: text, metadata: { [text]: text } }));
  const { data } = await ok(desk.get(`/v1/trades?counterpartyReference=${encodeURIComponent(text)}`));
  expect([trade, ...data]).toMatchObject(
    Array(2).fill({ deskReference: text, counterpartyReference: text, metadata: { [text]: text } }),
  );
});

test.each([
  ["states its length", { "content-length": MAX_BODY + 1 }, 1],
  ["is chunked", { "transfer-encoding": "chunked" }, MAX_BODY + 1],
])("a body over 2 MiB that %s gets a 413 before it has ended", async (_, headers, sent) => {
  const call = request(`${app.url}/v1/accepts`, {
    method: "POST",
    headers: { ...headers, authorization: `Bearer ${owner.secret}` },
  });
  call.on("error", () => {}).write(" ".repeat(sent));
  const [response] = await once(call, "response");
  expect(JSON.parse(Buffer.concat(await response.toArray()))).toMatchObject({ status: 413, code: "too_large" });
  call.destroy();
});

test("a malformed id in a URL is a 404, and a malformed cursor or filter a 400", async () => {
  for (const path of [
    "quotes/1",
    "quotes/%00",
    "trades/%ff/versions",
    "orders/'",
    "accepts/null",
    "counterparties/%20",
    "instruments/%00",
  ]) {
    expect((await desk.get(`/v1/${path}`)).status, path).toBe(404);
  }
  for (const query of [
    "after=1",
    "after=%00",
    "limit=0",
    "limit=1001",
    "status=done",
    "reference=%00",
    "counterparty=acme",
    "limit=1&limit=2",
  ]) {
    await expectInvalid(desk.get(`/v1/quotes?${query}`), query.split("=")[0]);
  }
});
