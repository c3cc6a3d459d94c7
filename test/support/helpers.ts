import { randomUUID } from "node:crypto";
import { afterAll, expect } from "vitest";
import { linkSecret } from "../../src/access/link-secret.ts";
import { Signer } from "../../src/platform/signer.ts";
import { ok } from "./caller.ts";
import { TERMS } from "./deployment.ts";
import { deploy } from "./shared.ts";

/** A deployment that lasts as long as the test file. */
export async function deployForFile(options) {
  const app = await deploy(options);
  afterAll(() => app.close());
  return app;
}

/** An answer in short, such as `200` or `409 wrong_state`. */
export async function verdict(call) {
  const { status, body } = await call;
  return status < 400 ? `${status}` : `${status} ${body?.code}`;
}

/** An outcome in short: `accepted`, or the reason why not. */
export async function outcomeOf(call) {
  const { status, reason } = await ok(call);
  return reason ?? status;
}

/** Expects a 400 that names this field, for a cause that matches. */
export async function expectInvalid(call, path, cause = /\w/) {
  const { status, body, text } = await call;
  expect({ status, code: body?.code }, text).toEqual({ status: 400, code: "invalid_request" });
  expect(body.errors).toContainEqual({ path, message: expect.stringMatching(cause) });
}

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));

export const idsOf = (things) => things.map(({ id }) => id);

export const newKey = () => ({ key: randomUUID() });

/** An instrument that no other test has moved. */
export const newInstrument = () => `X-${randomUUID().slice(0, 8).toUpperCase()}`;

export const placeOrder = (owner, terms) => ok(owner.post("/v1/orders", { ...TERMS, ...terms }));

export const exposureOf = async (owner) => (await ok(owner.get("/v1/me"))).counterparty.exposure;

export const positionOf = async (app, symbol) =>
  (await ok(app.desk.get(`/v1/instruments/${encodeURIComponent(symbol)}`))).position;

export const quoteNow = (app, { id }) => ok(app.desk.get(`/v1/quotes/${id}`));

const holderOf = (app, link) => app.caller(new URL(link.url).hash.slice(1), { link });

/** A caller who holds a link to a quote, which is its `link`. */
export const linkHolder = async (app, { id }, maker = app.desk) =>
  holderOf(app, await ok(maker.post(`/v1/quotes/${id}/link`)));

/** The same for a new standing link of a counterparty. */
export const standingHolder = async (app, { id }, fields = {}, maker = app.desk) =>
  holderOf(app, await ok(maker.post("/v1/links", { counterpartyId: id, ...fields })));

/** A caller who holds a link as releases up to 0.2.0 made them. */
export const legacyHolder = (app, { id, counterpartyId }) =>
  app.caller(linkSecret(new Signer([app.env.FIRMQUOTE_SECRET]), id, counterpartyId));

/** The types of a subject's events, in the order in which they happened. */
export async function eventsOf(app, { id }) {
  const rows = await app.sql("select type from events where subject_id = $1 order by occurred_at, id", id);
  return rows.map(({ type }) => type);
}

export async function expectCleanBooks(app) {
  const { code, stdout, stderr } = await app.cli("verify");
  expect(code, stdout + stderr).toBe(0);
}

/** Moves a quote's expiry to this moment: what has arrived was in time, and what comes next is late. */
export async function reachExpiry(app, { id }, graceSeconds = 3600) {
  await app.sql(
    `update quotes set expires_at = moment, final_at = moment + make_interval(secs => $2)
     from date_trunc('milliseconds', clock_timestamp() + interval '1 millisecond') moment where id = $1`,
    id,
    graceSeconds,
  );
  await app.sql("select pg_sleep_until(expires_at) from quotes where id = $1", id);
}

export const reachFinalAt = (app, quote) => reachExpiry(app, quote, 0);

export const reachOrderExpiry = (app, { id }) =>
  app.sql("update orders set expires_at = now() - interval '1 second' where id = $1", id);

/** Holds the row locks of a `select … for update` while `work` runs, or until it calls its argument. */
export async function whileLocked(app, select, values, work) {
  const client = await app.pool.connect();
  try {
    await client.query("begin");
    await client.query(select, values);
    return await work(() => client.query("rollback"));
  } finally {
    await client.query("rollback");
    client.release();
  }
}

/** Keeps events out of the feed while `work` runs. */
export const whileUnsequenced = (app, work) => whileLocked(app, "lock table feed in share mode", [], work);

/**
 * Keeps a transaction open while `work` runs, from the moment when it fires this trigger, such as `update on orders`.
 * It sleeps, since a command that waited for a lock would soon roll back. `work` can await its argument for that moment.
 */
export async function whileHeldBack(app, event, condition, work) {
  await app.sql(`
    create or replace function hold_back() returns trigger language plpgsql as
      'begin while not pg_try_advisory_xact_lock_shared(1) loop perform pg_sleep(0.01); end loop; return new; end';
    create or replace trigger hold_back before ${event} for each row when (${condition}) execute function hold_back()`);
  const sleepers = () => app.count("pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'");
  return whileLocked(app, "select pg_advisory_xact_lock(1)", [], () => work(() => expect.poll(sleepers).toBe(1)));
}

/**
 * The sessions that wait for a lock in Postgres. Reads and the CLI do. A command or a batch of accepts that needs a
 * locked row goes on waiting in its process, and does not show here: see `watched` and `untilArrived`.
 */
export const lockWaiters = (app) =>
  app.count("pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'");
