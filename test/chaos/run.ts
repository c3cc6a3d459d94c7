import { Command, InvalidArgumentError, Option } from "commander";
import { progressLine, summary, total, violationLines } from "./report.ts";
import { Trial } from "./trial.ts";

/** A shorter run may end before both limits have bitten. The upper bound is for the history, which is held in memory. */
const MINUTES = { least: 0.1, most: 10 };
const MOST_FAILOVERS = 60;

function seeds(text, earlier = []) {
  const list = text.split(",").map((seed) => seed.trim());
  if (!list.every((seed) => /^\d{1,15}$/.test(seed))) throw new InvalidArgumentError("Use whole numbers, as in 1,2,3.");
  return [...earlier, ...list.map(Number)];
}

function minutes(text) {
  if (Number(text) >= MINUTES.least && Number(text) <= MINUTES.most) return Number(text);
  throw new InvalidArgumentError(`Use a number from ${MINUTES.least} to ${MINUTES.most}. For more, add seeds.`);
}

function failovers(text) {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MOST_FAILOVERS) return Number(text);
  throw new InvalidArgumentError(`Use a whole number from 1 to ${MOST_FAILOVERS}. For more, add seeds.`);
}

const options = new Command("npm run chaos --")
  .description("Runs two edges and two workers under load and faults, then checks what their clients were told.")
  .option("--seed <numbers>", "one run for each; repeat it, or use commas (default: a random one)", seeds)
  .option("--minutes <number>", "how long each run injects faults", minutes, 1)
  .option(
    "--failovers <number>",
    "in place of those faults, fail a store over this often; 6 is one of each kind",
    failovers,
  )
  .addOption(
    new Option("--rollout", "in place of faults, roll a trial next release out and back").conflicts("failovers"),
  )
  .parse()
  .opts();

let trial;
for (const signal of ["SIGINT", "SIGTERM"]) {
  // A frozen server would outlive a plain exit.
  process.once(signal, async () => {
    console.log(`\nInterrupted. The logs are in ${trial.logDir}`);
    await trial.rig.close().finally(() => process.exit(130));
  });
}

const { isTTY } = process.stdout;
const overwrite = isTTY ? "\r\x1b[K" : "";
const results = [];
for (const seed of options.seed ?? [Date.now() % 1_000_000]) {
  trial = new Trial(seed, options.minutes * 60_000, options);
  const start = Date.now();
  const show = () => process.stdout.write(`${overwrite}${progressLine(trial, Date.now() - start)}${isTTY ? "" : "\n"}`);
  const progress = setInterval(show, isTTY ? 500 : 10_000);
  const result = await trial.run();
  clearInterval(progress);
  results.push(result);

  const length = options.failovers ? `${options.failovers} failovers` : `${options.minutes} min of faults`;
  console.log(overwrite + summary(`Seed ${seed}, ${options.rollout ? "a rollout" : length}`, result));
  if (result.violations.length > 0) {
    console.log([...violationLines(result.violations), `The logs are in ${trial.logDir}`].join("\n"));
  }
}
if (results.length > 1) console.log(summary(`All ${results.length} seeds`, total(results)));
process.exit(results.some(({ violations }) => violations.length > 0) ? 1 : 0);
