import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { meterCpu } from "./processes.ts";
import { median } from "./report.ts";

// A shape with `connections` is closed-loop: each sends its next call when the one before has been answered. One with
// a `rate` is open-loop: calls arrive on a schedule, whatever the answers do.

export const SHAPES = {
  hot: { connections: 128, counterparties: 1 },
  spread: { connections: 128, counterparties: 100 },
  lone: { connections: 1, counterparties: 1 },
  open: { rate: 600, counterparties: 1 },
  batch: { connections: 4, counterparties: 1, batch: 500 },
};

/** Builds the calls beforehand, so that this is not timed. A batch is of one counterparty. */
export function callsFor(contender, quotes, batch = 0, extraHeaders = {}) {
  const calls = [];
  for (let i = 0; i < quotes.length; i += batch || 1) {
    const these = quotes.slice(i, i + (batch || 1));
    const accepts = these.map(({ token }) => ({ token }));
    const request = {
      method: "POST",
      path: batch ? "/v1/accepts/batch" : "/v1/accepts",
      headers: { authorization: `Bearer ${these[0].key}`, "content-type": "application/json", ...extraHeaders },
      body: JSON.stringify(batch ? { accepts } : accepts[0]),
    };
    calls.push({ size: these.length, request: contender.adapt?.(request, these) ?? request });
  }
  return calls;
}

/** Sends calls until they or the time run out, and throws unless every accept has the expected status. */
export async function drive(
  contender,
  calls,
  { connections = null, rate, seconds = Number.POSITIVE_INFINITY, expected = "accepted" },
) {
  const pools = contender.origins.map((origin) => new Pool(origin, { connections }));
  const latencies = [];
  const readCpu = meterCpu(contender.pids);
  const began = performance.now();
  const goesOn = (at) => next < calls.length && at - began < seconds * 1000;
  let [next, accepts] = [0, 0];

  /** Its latency counts from when it was due, so a sender that falls behind hides nothing. */
  async function sendNext(pool, dueAt) {
    const { size, request } = calls[next++];
    const text = await send(pool, request);
    const answer = JSON.parse(text);
    const good = (answer.results ?? [answer]).filter(({ status }) => status === expected).length;
    if (good !== size) throw new Error(`${size - good} of ${size} accepts were not ${expected}: ${text.slice(0, 300)}`);
    accepts += size;
    latencies.push(performance.now() - dueAt);
  }

  async function inTurn(pool) {
    while (goesOn(performance.now())) await sendNext(pool, performance.now());
  }

  async function onSchedule() {
    const sent = [];
    for (let dueAt = began; goesOn(dueAt); dueAt += 1000 / rate) {
      if (dueAt > performance.now()) await sleep(dueAt - performance.now());
      sent.push(sendNext(pools[next % pools.length], Math.min(dueAt, performance.now())));
    }
    await Promise.all(sent);
  }

  await (rate
    ? onSchedule()
    : Promise.all(Array.from({ length: connections }, (_, i) => inTurn(pools[i % pools.length]))));
  const elapsed = (performance.now() - began) / 1000;
  const cpu = Object.fromEntries(Object.entries(readCpu()).map(([name, micros]) => [name, micros / accepts]));
  await Promise.all(pools.map((pool) => pool.destroy()));
  const sorted = Float64Array.from(latencies).sort();
  const percentile = (share) => sorted[Math.ceil(sorted.length * share) - 1];
  return {
    accepts,
    elapsed,
    perSecond: accepts / elapsed,
    p50: percentile(0.5),
    p99: percentile(0.99),
    max: percentile(1),
    cpu,
    sent: calls.slice(0, next),
  };
}

/** Runs `work`, which gives the number of tokens that it sent, and throws unless that many trades were booked. */
export async function checked(contender, work) {
  const before = await contender.countTrades();
  const tokens = await work();
  const trades = (await contender.countTrades()) - before;
  if (trades !== tokens) throw new Error(`${trades} trades were booked for ${tokens} tokens.`);
}

const TURNS = 4;

/**
 * Times each `[contender, shape]` for `seconds`, and gives their figures in order. They take turns, because a shared
 * machine's speed drifts by more within a minute than the differences that we are after.
 */
export async function compare(entries, { seconds, warmupSeconds }) {
  const sides = [];
  for (const [contender, shape] of entries) {
    sides.push({ contender, shape, calls: await warmUp(contender, shape, seconds, warmupSeconds), turns: [] });
  }
  for (let turn = 0; turn < TURNS; turn++) {
    for (const { contender, shape, calls, turns } of sides) {
      if (calls.length === 0) continue;
      await checked(contender, async () => {
        const result = await drive(contender, calls, { ...shape, seconds: seconds / TURNS });
        calls.splice(0, result.sent.length);
        turns.push(result);
        return result.accepts;
      });
    }
  }
  return sides.map(({ turns }) => combine(turns));
}

/** The warm-up also finds the rate, and so how many calls to prepare. */
async function warmUp(
  contender,
  { connections = 1, counterparties, batch, rate: fixedRate, expected },
  seconds,
  warmupSeconds,
) {
  const prepare = async (count) => callsFor(contender, await contender.issue(Math.ceil(count), counterparties), batch);
  const least = Math.max(200, 2 * connections * (batch ?? 1));
  let rate = 0;
  await checked(contender, async () => {
    let [spent, tokens] = [0, 0];
    do {
      const round = await drive(
        contender,
        await prepare(Math.max(least, rate / 2)),
        fixedRate ? { rate: fixedRate } : { connections, expected },
      );
      [rate, spent, tokens] = [Math.max(rate, round.perSecond), spent + round.elapsed, tokens + round.accepts];
    } while (spent < warmupSeconds);
    return tokens;
  });
  return prepare(TURNS * least + rate * seconds * 1.3);
}

function combine(turns) {
  const total = (read) => turns.reduce((sum, turn) => sum + read(turn), 0);
  const accepts = total((turn) => turn.accepts);
  const cpuOf = (name) => [name, total((turn) => turn.cpu[name] * turn.accepts) / accepts];
  return {
    perSecond: accepts / total((turn) => turn.elapsed),
    p50: median(turns.map(({ p50 }) => p50)),
    p99: median(turns.map(({ p99 }) => p99)),
    cpu: Object.fromEntries(Object.keys(turns[0].cpu).map(cpuOf)),
    sent: turns.flatMap(({ sent }) => sent),
  };
}

/** undici's dispatch makes no stream per answer, which leaves more of a small machine to the contender. */
function send(pool, request) {
  return new Promise((resolve, reject) => {
    const chunks = [];
    pool.dispatch(request, {
      onRequestStart() {},
      onResponseStart() {},
      onResponseData(_, chunk) {
        chunks.push(chunk);
      },
      onResponseEnd() {
        resolve(Buffer.concat(chunks).toString());
      },
      onResponseError(_, error) {
        reject(error);
      },
    });
  });
}
