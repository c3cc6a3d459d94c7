import { withContenders } from "../contenders.ts";
import { median } from "../report.ts";

const TURNS = 4;

/** The milliseconds that `work` takes. */
export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Times a row's steps on two deployments, one with `size` of something and one with ten times that. They take turns. */
export const tenfoldPart =
  (name, { size, steps, prepare }) =>
  ({ seconds, record }) =>
    withContenders([["firmquote"], ["firmquote"]], async (contenders) => {
      const sides = [];
      try {
        // The larger first, since it takes longer, and what the other holds open would have to wait for it.
        for (const [i, count] of [10 * size, size].entries()) {
          const times = Object.fromEntries(Object.keys(steps).map((step) => [step, []]));
          sides.push({ count, times, state: await prepare(contenders[i], count) });
        }
        // The first turn warms up, and is dropped.
        for (let turn = 0; turn <= TURNS; turn++) {
          for (const [step, run] of Object.entries(steps)) {
            for (const { times, state } of sides) {
              const measured = await repeat(run, state, turn ? seconds / (4 * TURNS) : seconds / 4);
              if (turn > 0) times[step].push(...measured);
            }
          }
        }
      } finally {
        for (const { state } of sides) await state.stop?.();
      }
      for (const step of Object.keys(steps)) {
        for (const { count, times } of sides.toReversed())
          record(`${step} with ${count} ${name}`, { p50: median(times[step]) });
      }
    });

async function repeat(step, state, seconds) {
  const { time, beside } = typeof step === "function" ? { time: step, beside: undefined } : step;
  const neighbour = await beside?.(state, seconds);
  const times = [];
  const deadline = performance.now() + seconds * 1000;
  do times.push(await time(state));
  while (performance.now() < deadline);
  await neighbour?.stop();
  return times;
}
