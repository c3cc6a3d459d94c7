import { withContender } from "../contenders.ts";
import { peakMb } from "../processes.ts";
import { Bystanders } from "./bystanders.ts";

/** Times the bystanders in quiet, and then beside the neighbour that `start` starts. */
export async function beside(contender, name, start, { seconds, record }) {
  const [quietSeconds, noisySeconds] = [seconds / 3, (2 * seconds) / 3];
  const bystanders = new Bystanders(contender);
  await bystanders.prepare(seconds / 2, seconds + 1);
  const quiet = await bystanders.time(quietSeconds);
  const { ended, stop } = await start(contender, noisySeconds);
  const noisy = await bystanders.time(noisySeconds, ended);
  const own = await stop();
  for (const [kind, figures] of Object.entries(noisy)) {
    record(`${kind} beside ${name}`, { ...figures, quietMs: quiet[kind].p50 });
  }
  if (own) record(`calls served of ${name}`, own);
}

/** On a deployment of its own, so that the peak of memory is this neighbour's, and it leaves nothing to the next. */
export const neighbourPart = (name, start) => (options) =>
  withContender("firmquote", {}, async (contender) => {
    await beside(contender, name, start, options);
    for (const role of ["edge", "worker"]) {
      options.record(`${role} beside ${name}`, { peakMb: peakMb(contender.pids[role][0]) });
    }
  });
