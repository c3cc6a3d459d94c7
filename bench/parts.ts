import { Queue } from "bullmq";
import { withContender } from "./contenders.ts";
import { callsFor, checked, drive, measure, SHAPES } from "./load.ts";
import { until } from "./processes.ts";
import { growth } from "./scale.ts";

// Each part runs its contenders one after another, and hands every figure to `record` under a name.

export const PARTS = {
  async peers({ seconds, record }) {
    for (const name of ["firmquote", "textbook", "direct", "restate"]) {
      await withContender(name, {}, async (contender) => {
        // The first shape also warms the JIT.
        const hot = await measure(contender, SHAPES.hot, { seconds, warmupSeconds: seconds });
        record(`${name} hot`, hot);
        if (name === "firmquote") record("firmquote repeats", await repeat(contender, hot.sent));
        for (const shape of ["spread", "lone"]) {
          record(`${name} ${shape}`, await measure(contender, SHAPES[shape], { seconds, warmupSeconds: seconds / 4 }));
        }
        if (name !== "firmquote") return;
        record("firmquote batch", await measure(contender, SHAPES.batch, { seconds, warmupSeconds: seconds / 4 }));
        // By now Redis has dropped its copies of these outcomes.
        record("firmquote old repeats", await repeat(contender, hot.sent));
        record("firmquote lone beside batch", await besideBatch(contender, seconds));
      });
    }
  },

  async "slow-commit"({ seconds, record }) {
    for (const name of ["firmquote", "direct"]) {
      const work = (contender) => measure(contender, SHAPES.hot, { seconds, warmupSeconds: seconds });
      record(`${name} hot, 1 ms commits`, await withContender(name, { commitMs: 1 }, work));
    }
  },

  async pairs({ seconds, record }) {
    for (const count of [1, 2]) {
      await withContender("firmquote", { edges: count, workers: count }, async (contender) => {
        const hot = await measure(contender, SHAPES.hot, { seconds, warmupSeconds: seconds * count });
        const [{ deadlocks }] = await contender.deployment.sql(
          "select sum(deadlocks)::int as deadlocks from pg_stat_database",
        );
        if (deadlocks > 0) throw new Error(`There were ${deadlocks} deadlocks.`);
        record(`firmquote hot, ${count} of each`, hot);
      });
    }
  },

  drain: ({ record }) =>
    withContender("firmquote", {}, async (contender) => {
      await drain(contender, 20_000);
      for (const size of [20_000, 200_000]) record(`firmquote drain of ${size}`, await drain(contender, size));
    }),

  growth: (options) => withContender("firmquote", {}, (contender) => growth(contender, options)),
};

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
