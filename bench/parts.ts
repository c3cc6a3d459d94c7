import { Queue } from "bullmq";
import { withContender, withContenders } from "./contenders.ts";
import { exportTrades } from "./export.ts";
import { amongMany } from "./links/many.ts";
import { besidePages } from "./links/pages.ts";
import { callsFor, checked, compare, drive, SHAPES } from "./load.ts";
import { NEIGHBOURS } from "./neighbours/cases.ts";
import { neighbourPart } from "./neighbours/measure.ts";
import { prices } from "./prices.ts";
import { until } from "./processes.ts";
import { pruning } from "./prune.ts";
import { growth } from "./scale.ts";
import { silence } from "./silence.ts";
import { bytes } from "./storage.ts";
import { streaming } from "./streaming.ts";
import { tenfoldPart } from "./tenfold/measure.ts";
import { TENFOLD } from "./tenfold/rows.ts";
import { replacing, trading } from "./trading.ts";

// Each part hands every figure to `record` under a name.

const NAMES = ["firmquote", "textbook", "direct", "restate"];

/** A part for each case, named `family:case`. */
const family = (name, cases, partOf) =>
  Object.fromEntries(Object.entries(cases).map(([key, value]) => [`${name}:${key}`, partOf(key, value)]));

export const PARTS = {
  peers: ({ seconds, record }) =>
    withContenders(
      NAMES.map((name) => [name]),
      async (contenders) => {
        const [firmquote, textbook] = contenders;
        async function race(shape, warmupSeconds) {
          const entries = contenders.map((contender) => [contender, SHAPES[shape]]);
          const figures = await compare(entries, { seconds, warmupSeconds });
          for (const [i, name] of NAMES.entries()) record(`${name} ${shape}`, figures[i]);
          return figures;
        }
        // The first shape also warms the JIT.
        const hot = await race("hot", seconds);
        record("firmquote repeats", await repeat(firmquote, hot[0].sent));
        await race("spread", seconds / 4);
        await race("lone", seconds / 4);
        const paced = [firmquote, textbook].map((contender) => [contender, SHAPES.open]);
        const open = await compare(paced, { seconds, warmupSeconds: seconds / 4 });
        for (const [i, figures] of open.entries()) record(`${NAMES[i]} open`, figures);
        // Last, so that all contenders meet the other shapes after the same kinds of load.
        const pair = [
          [firmquote, SHAPES.batch],
          [textbook, SHAPES.hot],
        ];
        const [batch, beside] = await compare(pair, { seconds, warmupSeconds: seconds / 4 });
        record("firmquote batch", batch);
        record("textbook hot, beside batch", beside);
        record("firmquote lone beside batch", await besideBatch(firmquote, seconds));
      },
    ),

  release: ({ seconds, record }) =>
    withContenders([["firmquote"], ["released"]], async (contenders) => {
      for (const shape of ["hot", "spread", "lone", "batch"]) {
        const entries = contenders.map((contender) => [contender, SHAPES[shape]]);
        // The first shape also warms the JIT.
        const [ours, theirs] = await compare(entries, {
          seconds,
          warmupSeconds: shape === "hot" ? seconds : seconds / 4,
        });
        record(`firmquote ${shape}, beside the release`, ours);
        record(`released ${shape}`, theirs);
      }
    }),

  "slow-commit": ({ seconds, record }) =>
    withContenders(
      ["firmquote", "direct"].map((name) => [name, { commitMs: 1 }]),
      async (contenders) => {
        const [ours, theirs] = await raceHot(contenders, seconds);
        record("firmquote hot, 1 ms commits", ours);
        record("direct hot, 1 ms commits", theirs);
      },
    ),

  trading,

  replacing,

  prices,

  "links:pages": (options) => withContender("firmquote", {}, (contender) => besidePages(contender, options)),

  "links:many": (options) =>
    withContenders([["firmquote"], ["firmquote"]], (contenders) => amongMany(contenders, options)),

  pairs: ({ seconds, record }) =>
    withContenders([["firmquote"], ["firmquote", { edges: 2, workers: 2 }]], async (contenders) => {
      const [one, two] = await raceHot(contenders, seconds);
      const deadlocks = await contenders[1].deployment.count("pg_stat_database where deadlocks > 0");
      if (deadlocks > 0) throw new Error("There was a deadlock.");
      record("firmquote hot, 1 of each", one);
      record("firmquote hot, 2 of each", two);
    }),

  drain: ({ record }) =>
    withContender("firmquote", {}, async (contender) => {
      await drain(contender, 20_000);
      for (const size of [20_000, 200_000]) record(`firmquote drain of ${size}`, await drain(contender, size));
    }),

  ...family("neighbours", NEIGHBOURS, neighbourPart),

  ...family("tenfold", TENFOLD, tenfoldPart),

  export: (options) => withContender("firmquote", {}, (contender) => exportTrades(contender, options)),

  streaming: (options) => withContender("firmquote", {}, (contender) => streaming(contender, options)),

  growth: (options) => withContenders([["firmquote"], ["firmquote"]], (contenders) => growth(contenders, options)),

  bytes,

  silence,

  prune: (options) => withContender("firmquote", {}, (contender) => pruning(contender, options)),
};

const raceHot = (contenders, seconds) =>
  compare(
    contenders.map((contender) => [contender, SHAPES.hot]),
    { seconds, warmupSeconds: seconds },
  );

/** These were decided in large packs, so Redis has no copies of them: each goes through a worker again. */
async function repeat(contender, calls) {
  let result;
  await checked(contender, async () => {
    result = await drive(contender, calls, SHAPES.hot);
    return 0;
  });
  return result;
}

/** One partner's lone accepts while another sends batches. Any that takes over 2 s gets a 202, which throws. */
async function besideBatch(contender, seconds) {
  const batches = callsFor(contender, await contender.issue(20_000 * seconds, 1), SHAPES.batch.batch);
  const lones = callsFor(contender, await contender.issue(1000, 1, 1));
  let lone;
  await checked(contender, async () => {
    const flood = drive(contender, batches, { ...SHAPES.batch, seconds });
    lone = await drive(contender, lones, { connections: 1, seconds: seconds * 0.9 });
    return lone.accepts + (await flood).accepts;
  });
  return lone;
}

/** Builds a backlog behind a paused queue, and times it from the resume until no record is left. */
async function drain(contender, size) {
  const { deployment } = contender;
  const prefix = await deployment.prefix();
  const queue = new Queue("accepts", { connection: deployment.redis, prefix });
  const calls = callsFor(contender, await contender.issue(size, 1), 500, { prefer: "respond-async" });
  let elapsed;
  await checked(contender, async () => {
    await queue.pause();
    await drive(contender, calls, { connections: 4, expected: "pending" });
    const began = performance.now();
    await queue.resume();
    await until("the backlog", async () => (await deployment.redis.hlen(`${prefix}:pending`)) === 0, { everyMs: 20 });
    elapsed = (performance.now() - began) / 1000;
    return size;
  });
  await queue.close();
  return { perSecond: size / elapsed };
}
