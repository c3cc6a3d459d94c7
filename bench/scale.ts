import { encodeCursor } from "../src/delivery/feed/cursor.ts";
import { ok } from "../test/support/caller.ts";
import { callsFor, checked, compare, drive, SHAPES } from "./load.ts";
import { residentMb, until } from "./processes.ts";
import { median } from "./report.ts";

const [SMALL, LARGE] = [200_000, 2_000_000];
/** Five minutes of load, in stretches, with quotes issued between them. */
const [STRETCHES, STRETCH_SECONDS] = [10, 30];
const READS = 41;

/** A small and a large database, side by side. The memory run is part of what fills the large one. */
export async function growth([small, large], { seconds, record }) {
  await fill(small, SMALL);
  const [{ perSecond }] = await compare([[large, SHAPES.hot]], { seconds: 2, warmupSeconds: 2 });
  for (const [role, figures] of Object.entries(await watchMemory(large, perSecond))) record(`${role} memory`, figures);
  await fill(large, LARGE);
  // Else one side's processes would have had minutes of `hot` to warm up on, and the other's none.
  await Promise.all([small.restart(), large.restart()]);

  const reads = await timeReads([small.deployment, large.deployment]);
  const entries = [small, large].map((contender) => [contender, SHAPES.hot]);
  const hot = await compare(entries, { seconds: 2 * seconds, warmupSeconds: seconds });
  for (const [i, size] of [SMALL, LARGE].entries()) {
    record(`firmquote hot at ${size}`, hot[i]);
    for (const [name, times] of Object.entries(reads[i])) record(`read: ${name} at ${size}`, { p50: median(times) });
  }

  const sizes = await large.deployment.sql(`
    select relname, (pg_total_relation_size(oid) / (select count(*) from trades))::int as bytes
    from pg_class where relname in ('quotes', 'outcomes', 'trades', 'events', 'feed', 'idempotency_keys')`);
  for (const { relname, bytes } of sizes) record(`stored per trade in ${relname}`, { bytes });
}

async function fill(contender, size) {
  for (let missing = size - (await contender.countTrades()); missing > 0; missing -= 100_000) {
    const calls = callsFor(contender, await contender.issue(Math.min(missing, 100_000), 1), 500, { prefer: "wait=30" });
    await checked(contender, async () => (await drive(contender, calls, SHAPES.batch)).accepts);
  }
  await until("the sequencer", async () => (await contender.deployment.count("unsequenced_events")) === 0);
}

async function watchMemory(contender, perSecond) {
  const samples = { edge: [], worker: [] };
  await checked(contender, async () => {
    let [tokens, calls] = [0, []];
    for (let i = 0; i < STRETCHES; i++) {
      const needed = Math.max(0, Math.ceil(perSecond * STRETCH_SECONDS * 2) - calls.length);
      calls = calls.concat(callsFor(contender, await contender.issue(needed, 1)));
      const sampler = setInterval(() => {
        for (const role of Object.keys(samples)) samples[role].push(residentMb(contender.pids[role][0]));
      }, 2000);
      const { accepts } = await drive(contender, calls, { ...SHAPES.hot, seconds: STRETCH_SECONDS });
      clearInterval(sampler);
      [tokens, calls] = [tokens + accepts, calls.slice(accepts)];
    }
    return tokens;
  });
  const minute = (all, n) => median(all.slice(((n - 1) * all.length) / 5, (n * all.length) / 5));
  return Object.fromEntries(
    Object.entries(samples).map(([role, all]) => [
      role,
      { peakMb: Math.max(...all), earlyMb: minute(all, 2), lateMb: minute(all, 5) },
    ]),
  );
}

async function pathsOf(deployment) {
  const nearEnd = async (select, order) => (await deployment.sql(`${select} order by ${order} offset 99 limit 1`))[0];
  const cursor = (key) => Buffer.from(key).toString("base64url");
  const quote = await nearEnd("select id from quotes", "id desc");
  const trade = await nearEnd("select id, quote_id, booked_at from trades", "id desc");
  const outcome = await nearEnd("select decided_at, quote_id from outcomes", "decided_at desc, quote_id desc");
  const event = await nearEnd("select position, (select cursor_key from deployment) from feed", "position desc");
  return {
    "last page of quotes": `/v1/quotes?after=${cursor(quote.id)}`,
    "last page of trades": `/v1/trades?after=${cursor(trade.id)}`,
    "last page of accepts": `/v1/accepts?after=${cursor(`${outcome.decided_at.toISOString()} ${outcome.quote_id}`)}`,
    "last page of events": `/v1/events?after=${encodeCursor(event.cursor_key, Number(event.position))}`,
    "trades by instrument": "/v1/trades?instrument=I7",
    "trades by a status that none has": "/v1/trades?status=cancelled",
    "trades by time of update": `/v1/trades?updatedFrom=${trade.booked_at.toISOString()}&limit=50`,
    "quotes by counterparty and status": "/v1/quotes?counterpartyId=c0&status=rejected",
    "accepts by reason": "/v1/accepts?reason=credit_limit",
    "/ops search by quote": `/ops?q=${trade.quote_id}`,
    "/ops search by reference": "/ops?q=PO-1042",
  };
}

/** For each deployment, the milliseconds that each read took. They take turns. */
async function timeReads(deployments) {
  const paths = await Promise.all(deployments.map(pathsOf));
  const times = paths.map((named) => Object.fromEntries(Object.keys(named).map((name) => [name, []])));
  for (let n = 0; n < READS; n++) {
    for (const [i, { ops }] of deployments.entries()) {
      const basic = { authorization: `Basic ${btoa(`ops:${ops.secret}`)}` };
      for (const [name, path] of Object.entries(paths[i])) {
        const began = performance.now();
        await ok(ops.get(path, { headers: path.startsWith("/ops") ? basic : {} }));
        times[i][name].push(performance.now() - began);
      }
    }
  }
  return times;
}
