import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { ok } from "../test/support/caller.ts";
import { runningOut } from "./neighbours/cases.ts";
import { beside } from "./neighbours/measure.ts";
import { residentMb } from "./processes.ts";

const [SMALL, LARGE] = [100_000, 1_000_000];

/** Trades alone, a millisecond apart, as `big`'s. */
export const fillTrades = (count = LARGE) => `
  insert into trades (id, booked_at, updated_at, side, via, quote_id, counterparty_id, instrument, quantity, price,
    currency, notional, desk_reference, counterparty_reference)
  select id, at, at, (array['buy', 'sell']::side[])[1 + n % 2], 'api', id, 'big', 'EUR/USD', 1 + n % 100, 1.0825, 'USD',
    trim_scale((1 + n % 100) * 1.0825), 'Q-' || n, 'PO-' || n
  from generate_series(0, ${count - 1}) n,
    lateral (select 1700000000000 + n as ms) clock,
    lateral (select to_timestamp(ms / 1000.0) as at, (lpad(to_hex(ms), 12, '0') || '70008' || left(md5(n::text), 15))::uuid as id) row`;

/** It reads on a thread of its own, so that it does not delay the calls that are timed beside it. */
const READER = `
  const { parentPort, workerData: { url, key } } = require("node:worker_threads");
  fetch(url, { headers: { accept: "text/csv", authorization: "Bearer " + key } }).then(async ({ body }) => {
    let [lines, bytes] = [0, 0];
    for await (const piece of body) {
      for (let at = piece.indexOf(10); at >= 0; at = piece.indexOf(10, at + 1)) lines++;
      bytes += piece.length;
    }
    parentPort.postMessage({ lines, bytes });
  });`;

/** Exports of two sizes, the memory that they take, and what the bystanders feel meanwhile. */
export async function exportTrades(contender, { seconds, record }) {
  const { deployment, pids } = contender;
  const owner = await deployment.counterparty({ id: "big" });
  await deployment.sql(fillTrades());
  await deployment.sql(`update counterparties
    set exposure = (select jsonb_build_object('USD', trim_scale(sum(notional))::text) from trades) where id = 'big'`);
  await deployment.sql("vacuum analyze trades");
  await deployment.sql("checkpoint");

  async function download(size) {
    const url = `${deployment.url}/v1/trades?to=${new Date(1_700_000_000_000 + size).toISOString()}`;
    const began = performance.now();
    const [{ lines, bytes }] = await once(
      new Worker(READER, { eval: true, execArgv: [], workerData: { url, key: owner.secret } }),
      "message",
    );
    if (lines !== size + 1) throw new Error(`The export of ${size} trades has ${lines} lines.`);
    return { seconds: (performance.now() - began) / 1000, bytes };
  }

  // From an edge that has served next to nothing, so that all its growth counts.
  const idleMb = residentMb(pids.edge[0]);
  let peakMb = idleMb;
  const sampler = setInterval(() => (peakMb = Math.max(peakMb, residentMb(pids.edge[0]))), 250);
  await download(SMALL);
  for (const size of [SMALL, LARGE])
    record(`export of ${size}`, { ...(await download(size)), addedMb: peakMb - idleMb });
  clearInterval(sampler);

  await beside(contender, "an export", async () => runningOut(download(LARGE)), { seconds, record });

  const trades = await deployment.sql("select id, version from trades order by id limit 10000");
  for (const [name, call] of Object.entries({
    [`balances of ${LARGE}`]: () => owner.get("/v1/balances"),
    "settlement of 10000": () =>
      deployment.desk.post("/v1/settlements", { counterpartyId: "big", currency: "USD", trades }),
  })) {
    const began = performance.now();
    await ok(call());
    record(name, { seconds: (performance.now() - began) / 1000 });
  }
}
