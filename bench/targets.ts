import { POLL_MS } from "../src/web/accept/browser/session.ts";
import { MANY } from "./links/many.ts";
import { TIMED_CALLS } from "./neighbours/bystanders.ts";
import { NEIGHBOURS } from "./neighbours/cases.ts";
import { WATCHED } from "./silence.ts";
import { TENFOLD } from "./tenfold/rows.ts";

// What is reported, with the floors that must hold. Each value is worked out from the figures of one run.

const ratio = (field) => (a, b) => (run) => run[a] && run[b] && run[a][field] / run[b][field];
const [rates, latencies] = [ratio("perSecond"), ratio("p50")];
const worstRead = (run) =>
  run["firmquote hot at 2000000"] &&
  Math.max(
    ...Object.keys(run)
      .filter((name) => /^read: .* at 2000000$/.test(name))
      .map((name) => latencies(name, name.slice(0, -1))(run)),
  );
/** Of the figures whose names start like this, the largest median against its own in quiet. */
const worstAgainstQuiet = (start) => (run) => {
  const found = Object.entries(run).filter(([name]) => name.startsWith(start));
  return found.length > 0 ? Math.max(...found.map(([, { p50, quietMs }]) => p50 / quietMs)) : undefined;
};
const memory = (role, read) => (run) => run[`${role} memory`] && read(run[`${role} memory`]);

function bystanders(neighbour, mostMs) {
  const of = (call, read) => (run) => run[`${call} beside ${neighbour}`] && read(run[`${call} beside ${neighbour}`]);
  const refusals = (run) => TIMED_CALLS.reduce((sum, call) => sum + run[`${call} beside ${neighbour}`].refused, 0);
  return [
    ...TIMED_CALLS.flatMap((call) => [
      { name: `${call} beside ${neighbour}, ms`, value: of(call, ({ p50 }) => p50), most: mostMs },
      { name: "  against quiet", value: of(call, ({ p50, quietMs }) => p50 / quietMs) },
    ]),
    { name: `refused beside ${neighbour}`, value: (run) => run[`halt beside ${neighbour}`] && refusals(run), most: 0 },
  ];
}

export const TARGETS = [
  ...["hot", "spread", "batch"].map((shape) => ({
    name: `${shape}, against the release`,
    value: rates(`firmquote ${shape}, beside the release`, `released ${shape}`),
    least: 1,
  })),
  {
    name: "lone latency, against the release",
    value: latencies("firmquote lone, beside the release", "released lone"),
    most: 1,
  },
  { name: "hot, against textbook", value: rates("firmquote hot", "textbook hot"), least: 3 },
  { name: "hot, against restate", value: rates("firmquote hot", "restate hot") },
  { name: "hot, against direct", value: rates("firmquote hot", "direct hot"), least: 1.2 },
  {
    name: "hot with 1 ms commits, against direct",
    value: rates("firmquote hot, 1 ms commits", "direct hot, 1 ms commits"),
    least: 5,
  },
  { name: "spread, against textbook", value: rates("firmquote spread", "textbook spread"), least: 2.2 },
  { name: "batch, against textbook's hot", value: rates("firmquote batch", "textbook hot, beside batch"), least: 8 },
  { name: "lone latency, against textbook", value: latencies("firmquote lone", "textbook lone"), most: 2.3 },
  { name: "open-loop median, against textbook", value: latencies("firmquote open", "textbook open") },
  { name: "open-loop p99, against textbook", value: ratio("p99")("firmquote open", "textbook open") },
  ...["reserved", "grouped"].map((kind) => ({
    name: `hot with ${kind} quotes, against plain`,
    value: rates(`firmquote hot, ${kind}`, "firmquote hot, plain"),
    least: 0.5,
  })),
  { name: "single replaces, against accepts", value: rates("replaces singly", "accepts singly"), least: 0.4 },
  {
    name: "batches of replaces, against accepts",
    value: rates("replaces in batches", "accepts in batches"),
    least: 0.5,
  },
  {
    name: "quotes by ticks, against batch replaces",
    value: rates("quotes by ticks", "quotes by batch replaces"),
    least: 0.8,
  },
  ...["50 partners", "one partner"].map((who) => ({
    name: `tick to token for ${who}, against the release's lone accept`,
    value: latencies(`tick to token, ${who}`, "released lone, beside ticks"),
    most: 5,
  })),
  {
    name: "bytes for a ticked quote, against a replaced one",
    value: ratio("bytes")("stored for a ticked quote", "stored for a replaced quote"),
    most: 1.1,
  },
  { name: "lone beside 1,000 pages, against none", value: worstAgainstQuiet("lone beside pages"), most: 2 },
  {
    name: "slowest move to reach a page, ms",
    value: (run) => run["a move, until a page has it"]?.max,
    most: POLL_MS.idle + 1000,
  },
  { name: `the call that ${MANY} links slow most`, value: worstAgainstQuiet(`among ${MANY} links`), most: 1.2 },
  { name: "repeats, against new accepts", value: rates("firmquote repeats", "firmquote hot") },
  {
    name: "hot at 2,000,000 trades, against 200,000",
    value: rates("firmquote hot at 2000000", "firmquote hot at 200000"),
    least: 0.8,
  },
  { name: "the read that slows most at 2,000,000", value: worstRead, most: 2 },
  {
    name: "bytes for a quote replaced in a batch",
    value: (run) => run["stored for a replaced quote"]?.bytes,
    most: 1200,
  },
  { name: "bytes for a trade, with its quote", value: (run) => run["stored for a trade"]?.bytes, most: 2400 },
  {
    name: "hot beside a prune, against alone",
    value: rates("firmquote hot, beside a prune", "firmquote hot, between prunes"),
    least: 0.5,
  },
  {
    name: "two edges and workers, against one",
    value: rates("firmquote hot, 2 of each", "firmquote hot, 1 of each"),
    least: 0.7,
  },
  {
    name: "draining 200,000, against 20,000",
    value: rates("firmquote drain of 200000", "firmquote drain of 20000"),
    least: 0.8,
  },
  { name: "slowest lone accept beside batch, ms", value: (run) => run["firmquote lone beside batch"]?.max, most: 2000 },
  {
    name: "issue to token, against a lone accept",
    value: latencies("issue to token", "lone accept, beside streaming"),
    most: 5,
  },
  { name: "  by long poll", value: latencies("issue to token, by long poll", "lone accept, beside streaming") },
  { name: "accepts on sight that trade, %", value: (run) => run["accepts on sight"]?.percent, least: 80 },
  {
    name: "edge's memory with readers that never read, against without",
    value: ratio("peakMb")("edge, readers that never read", "edge, no readers"),
    most: 1.2,
  },
  ...Object.keys(NEIGHBOURS).flatMap((name) => [
    ...bystanders(name, 100),
    ...["edge", "worker"].map((role) => ({
      name: `  ${role}'s peak memory, MB`,
      value: (run) => run[`${role} beside ${name}`]?.peakMb,
      most: 350,
    })),
  ]),
  ...Object.entries(TENFOLD).flatMap(([name, { size, steps }]) =>
    Object.keys(steps).map((step) => ({
      name: `${step} with ${10 * size} ${name}, against ${size}`,
      value: latencies(`${step} with ${10 * size} ${name}`, `${step} with ${size} ${name}`),
      most: 2,
    })),
  ),
  {
    name: "what exporting 1,000,000 trades adds to the edge, MB",
    value: (run) => run["export of 1000000"]?.addedMb,
    most: 100,
  },
  { name: "its time, against 100,000", value: ratio("seconds")("export of 1000000", "export of 100000"), most: 12 },
  ...bystanders("an export", 250),
  {
    name: `judging the silence of ${WATCHED} counterparties, % of a core`,
    value: (run) => run[`watching ${WATCHED} counterparties`]?.percent,
    most: 5,
  },
  ...["edge", "worker"].flatMap((role) => [
    { name: `${role}'s peak memory, MB`, value: memory(role, ({ peakMb }) => peakMb), most: 350 },
    {
      name: `${role}'s memory, minute 5 against 2`,
      value: memory(role, ({ earlyMb, lateMb }) => lateMb / earlyMb),
    },
  ]),
];
