import { randomUUID } from "node:crypto";
import { expect, test, vi } from "vitest";
import { Api } from "../../../src/api/http/api.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, expectCleanBooks, linkHolder, times, verdict } from "../../support/helpers.ts";
import { casesFor, routesOf } from "./cases.ts";

const app = await deployForFile({ edges: 2, env: { PUBLIC_URL: "https://desk.example" } });
const { routes } = await routesOf(app);
const { cases, callers, send } = await casesFor(app);
const changes = Object.keys(routes).filter((route) => !route.startsWith("GET "));

// Background loops fill these in their own time, from the other tables.
const DERIVED =
  "^(witnesses|process_heartbeats|feed|unsequenced_events|webhook_deliveries|credential_uses|activity_.*|alarm_.*)$";
const tables = await app.sql(
  "select tablename from pg_tables where schemaname = 'public' and tablename !~ $1",
  DERIVED,
);
const EVERY_ROW = tables
  .map(({ tablename: table }) => {
    const row = table === "webhooks" ? "to_jsonb(t) - 'position'" : "t";
    return `select '${table}' ${table === "events" ? "|| ' ' || type" : ""} || ' ' || md5((${row})::text) as row from ${table} t${table === "events" ? " where type <> 'link.opened'" : ""}`;
  })
  .join(" union all ");

/** The rows that come (+) and go (-) while `work` runs, by table and, for events, by type. An update is one of each. */
async function effectOf(work) {
  const rows = async () => new Set((await app.sql(EVERY_ROW)).map(({ row }) => row));
  const before = await rows();
  await work();
  const after = await rows();
  const only = (these, those, sign) =>
    [...these].filter((row) => !those.has(row)).map((row) => sign + row.slice(0, -33));
  return [...only(after, before, "+"), ...only(before, after, "-")].sort();
}

/** Sends a request until it has an answer, as a 503 asks. */
const answerTo = (...request) =>
  vi.waitFor(async () => {
    const answer = await send(...request);
    expect(answer.status).not.toBe(503);
    return answer;
  }, 40_000);

/** The walk gives the counterparty more keys and webhooks than it may make for itself. */
async function makeRoom() {
  const { id, keyId } = callers.counterparty;
  const spare = await app.sql(
    `select 'keys/' || id as path from api_keys
     where counterparty_id = $1 and id <> $2 and id::text not in (select credential_id from revocations) and label is null
     union all select 'webhooks/' || id from webhooks where counterparty_id = $1 and deleted_at is null`,
    id,
    keyId,
  );
  for (const { path } of spare) await ok(app.desk.delete(`/v1/${path}`));
}

function expectOneAnswer(answers) {
  // Only the first answer to a new API key holds its secret, and each answer to a tick tells the time.
  const varying = /"fqk_[\w-]+"|(?<="serverTime":)"[^"]+"/;
  const shown = answers.map(({ status, text }) => `${status} ${text.replace(varying, "null")}`);
  expect([...new Set(shown)]).toEqual([expect.stringMatching(/^20[01] /)]);
}

test("every route that the app declares has a case here", () => {
  expect(Object.keys(cases).sort()).toEqual(Object.keys(routes).sort());
});

test.each(changes)(
  "%s, sent twice in a row or 20 times at once, leaves the rows and events that one call leaves",
  async (route) => {
    const { keyIs, prepare } = cases[route];
    const shared = () => ({ key: randomUUID() });
    // A route that only honours a key must also be safe without one. With no key given, each copy gets its own.
    const keyings = { required: [shared], honoured: [shared, () => ({ key: null })], ignored: [() => ({})] }[keyIs];

    for (const keying of keyings) {
      const [request, options, answers] = [await prepare(), keying(), []];
      const call = async () => answers.push(await answerTo(route, request, options));
      const ofOne = await effectOf(call);
      if (options.key !== null) expect(ofOne).not.toEqual([]);
      expect(await effectOf(call)).toEqual([]);
      expectOneAnswer(answers);
      expect(answers.map(({ headers }) => headers["idempotent-replayed"])).toEqual([
        undefined,
        options.key ? "true" : undefined,
      ]);

      const [raced, raceOptions] = [await prepare(), keying()];
      const race = () =>
        times(20, (i) => answerTo(route, raced, { ...raceOptions, edge: app.edges[i % 2] })).then(expectOneAnswer);
      expect(await effectOf(race)).toEqual(ofOne);
    }
  },
);

test("every route that requires an Idempotency-Key refuses a request with none", async () => {
  for (const route of changes.filter((route) => cases[route].keyIs === "required")) {
    const answer = send(route, await cases[route].prepare(), { key: null });
    expect(await verdict(answer), route).toBe("400 idempotency_key_required");
  }
});

test("every route serves its roles, answers other roles with 403 and no key with 401, and then changes nothing", async () => {
  const everyone = { ...callers, link: await linkHolder(app, await app.quote(callers.counterparty)) };
  await makeRoom();
  for (const [route, { roles, prepare }] of Object.entries(cases)) {
    const request = await prepare();
    const effect = await effectOf(async () => {
      for (const [role, caller] of Object.entries(everyone).filter(([role]) => !roles.includes(role))) {
        const refusal = role === "stranger" ? "401 unauthorized" : "403 forbidden";
        expect(await verdict(send(route, request, { caller })), `${route} as ${role}`).toBe(refusal);
      }
    });
    expect(effect, route).toEqual([]);
    // A link to a quote reaches none of these subjects: see links/reach.test.ts.
    for (const role of roles.filter((role) => role !== "link")) {
      expect(await verdict(answerTo(route, request, { caller: callers[role] })), `${route} as ${role}`).toMatch(
        /^20[01]$/,
      );
    }
  }
});

test("every route serves a key with just the scope that it needs, and refuses one with all the others", async () => {
  const SCOPES = { desk: ["quote", "links", "trades", "admin"], counterparty: ["manage"] };
  const made = {};
  async function keyWith(role, scopes) {
    const counterpartyId = role === "counterparty" ? callers.counterparty.id : null;
    made[[role, scopes]] ??= await ok(app.desk.post("/v1/keys", { role, counterpartyId, scopes, label: "scoped" }));
    return app.caller(made[[role, scopes]].secret);
  }

  await makeRoom();
  for (const [route, { roles, scopes, prepare }] of Object.entries(cases)) {
    for (const role of roles.filter((role) => role in SCOPES)) {
      const [request, needed] = [await prepare(), scopes[role]?.split("|")];
      if (needed) {
        const caller = await keyWith(
          role,
          SCOPES[role].filter((scope) => !needed.includes(scope)),
        );
        const refused = async () =>
          expect(await verdict(send(route, request, { caller })), route).toBe("403 forbidden");
        expect(await effectOf(refused), route).toEqual([]);
      }
      const caller = await keyWith(role, needed?.slice(-1) ?? []);
      expect(await verdict(answerTo(route, request, { caller })), `${route} as ${role}`).toMatch(/^20[01]$/);
    }
  }
});

test("every route that changes something leaves an event, and each of its events names the caller", async () => {
  const known = async () => (await app.sql("select id from events")).map(({ id }) => id);
  await makeRoom();
  for (const route of changes) {
    for (const role of cases[route].roles.filter((role) => role !== "link")) {
      const [request, caller] = [await cases[route].prepare(), callers[role]];
      const before = await known();
      await ok(answerTo(route, request, { caller }));
      const actors = await app.sql(
        "select distinct actor from events where id <> all($1) and type <> 'link.opened'",
        before,
      );
      expect(actors, `${route} as ${role}`).toEqual([{ actor: caller.keyId ?? caller.link.id }]);
    }
  }
});

test("a route by which the desk changes something cannot be declared without a scope", () => {
  const route = { name: "wipe", tag: "Ops", summary: "Wipe", method: "post", path: "/v1/wipe", answers: {} };
  expect(() => new Api().route({ ...route, roles: ["desk"] }, () => {})).toThrow(/wipe .* scopes\.desk/);
});

test("the books are clean after all those repeats", () => expectCleanBooks(app));
