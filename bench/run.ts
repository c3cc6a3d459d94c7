import { writeFileSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import { PARTS } from "./parts.ts";
import { barChart, cell, format, median, printTable } from "./report.ts";
import { TARGETS } from "./targets.ts";

function positive(text) {
  if (!(Number(text) > 0)) throw new InvalidArgumentError("It must be a number above zero.");
  return Number(text);
}

/** `neighbours` stands for every `neighbours:…`, and so on. */
const familyOf = (part) => part.split(":")[0];
const NAMES = Object.keys(PARTS);

const options = new Command("npm run bench --")
  .description("Measures firmquote beside its peers. One run of every part takes about half an hour.")
  .addOption(
    new Option("--only <parts...>", "the parts to run")
      .choices([...new Set(NAMES.flatMap((part) => [familyOf(part), part]))])
      .default(NAMES, "all"),
  )
  .option("--runs <count>", "runs to take the median of", positive, 1)
  .option("--seconds <seconds>", "length of each timed stretch", positive, 6)
  .option("--cpu", "show each process's CPU time per accept (Linux only)")
  .option("--chart <file>", "write the peers' rates as an SVG chart")
  .parse()
  .opts();

// Exit hooks end the servers.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const FIELDS = {
  perSecond: "a second",
  p50: "median ms",
  p99: "p99 ms",
  quietMs: "median ms in quiet",
  refused: "refused",
  seconds: "s",
  peakMb: "peak MB",
  addedMb: "added MB",
  bytes: "bytes",
  percent: "%",
};
const parts = options.only.flatMap((name) => NAMES.filter((part) => [part, familyOf(part)].includes(name)));
const runs = [];
while (runs.length < options.runs) {
  const run = {};
  runs.push(run);
  function record(name, { sent: _, ...figures }) {
    run[name] = figures;
    const shown = Object.entries(FIELDS).filter(([field]) => figures[field] !== undefined);
    console.error(
      `run ${runs.length}: ${name}: ${shown.map(([field, unit]) => `${format(figures[field])} ${unit}`).join(", ")}`,
    );
  }
  for (const part of parts) await PARTS[part]({ seconds: options.seconds, record });
}

const across = (name, field) => runs.map((run) => run[name][field]);
const cpuOf = (name) =>
  Object.keys(runs[0][name].cpu ?? {})
    .map((part) => `${part} ${Math.round(median(across(name, "cpu").map((cpu) => cpu[part])))}`)
    .join(", ");
const fields = Object.keys(FIELDS).filter((field) => Object.values(runs[0]).some((figures) => field in figures));
printTable(
  ["", ...fields.map((field) => FIELDS[field]), ...(options.cpu ? ["CPU µs per accept"] : [])],
  Object.keys(runs[0]).map((name) => [
    name,
    ...fields.map((field) => cell(across(name, field))),
    ...(options.cpu ? [cpuOf(name)] : []),
  ]),
);

printTable(
  ["measure", "reached", "floor", ""],
  TARGETS.filter(({ value }) => value(runs[0]) !== undefined).map(({ name, value, least, most }) => {
    // A floor of none at all must hold in every run.
    const reached = most === 0 ? Math.max(...runs.map(value)) : median(runs.map(value));
    if (least === undefined && most === undefined) return [name, cell(runs.map(value)), "", ""];
    const met = least ? reached >= least : reached <= most;
    return [name, cell(runs.map(value)), least ? `≥ ${least}` : `≤ ${most}`, met ? "met" : "MISSED"];
  }),
);

if (options.chart && options.only.includes("peers")) {
  const bars = Object.entries({
    "firmquote batch": "firmquote, 500 to a call",
    "firmquote hot": "firmquote",
    "direct hot": "no queue, a stored procedure",
    "textbook hot": "BullMQ, a job per accept",
    "restate hot": "Restate",
  }).map(([name, label]) => ({ label, value: median(across(name, "perSecond")), ours: name.startsWith("firmquote") }));
  writeFileSync(options.chart, barChart("Accepts per second against one credit line, fully durable", bars));
}
