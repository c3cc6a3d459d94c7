import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { encodeCursor } from "../src/delivery/feed/cursor.ts";
import { ok } from "../test/support/caller.ts";
import { CLI } from "../test/support/processes.ts";
import { callsFor, checked, compare, drive, SHAPES } from "./load.ts";
import { supervise, until } from "./processes.ts";

const QUOTES = 1_000_000;
/** The prices that are live at once, each replaced every 10 ms. */
const LIVE = 1000;

/** `hot` alone and beside a prune, in turns, so the prune is interrupted and repeated too. Then the books are checked. */
export async function pruning(contender, { seconds, record }) {
  const books = await prepare(contender, seconds);
  const turns = [];
  while (!turns.at(-1)?.finished) turns.push(await takeTurn(contender, books, seconds));
  report(turns, record);
  await check(contender, books);
}

export async function prepare(contender, seconds) {
  const { deployment } = contender;
  await contender.issue(10, 10);
  const [{ perSecond }] = await compare([[contender, SHAPES.hot]], {
    seconds: seconds / 2,
    warmupSeconds: seconds / 2,
  });
  await until("the sequencer", async () => (await deployment.count("unsequenced_events")) === 0);
  const [{ key, last }] = await deployment.sql(
    "select cursor_key as key, (select max(position)::float8 from feed) as last from deployment",
  );
  await seed(deployment, last);
  const before = new Date().toISOString();
  const cursor = encodeCursor(key, last + QUOTES);
  const [next] = await contender.issue(1, 1);
  return { perSecond, before, cursor, next, digest: await digestOf(deployment, before), calls: [] };
}

/** Yesterday's stream of prices, as batches of replaces would have stored it. The last of them were cancelled. */
async function seed(deployment, lastPosition) {
  const start = Date.now() - 86_400_000;
  const id = (ms, n) => `(lpad(to_hex(${ms}), 12, '0') || '70008' || lpad(to_hex(${n}), 15, '0'))::uuid`;
  const time = (ms) => `timestamptz 'epoch' + (${ms}) * interval '1 ms'`;
  await deployment.sql(`
    with seeds as (
      select n, ms, ${id("ms", "n")} as id, 'c' || n % 10 as owner, n + ${LIVE} < ${QUOTES} as replaced
      from generate_series(0, ${QUOTES - 1}) n, lateral (select ${start} + n / ${LIVE} * 10) at (ms)
    ), happenings as (
      select ${id("ms + 10 * ends", "2 * n + ends")} as id, ${time("ms + 10 * ends")} as at, id as quote_id, owner,
        case when ends = 0 then 'quote.issued' when replaced then 'quote.replaced' else 'quote.cancelled' end as type,
        ${lastPosition + 1} + n + (n / ${LIVE} + ends) * ${LIVE} as position
      from seeds, generate_series(0, 1) ends order by position
    ), new_quotes as (
      insert into quotes (id, created_at, expires_at, final_at, ended_at, status, replaced_by, counterparty_id,
        instrument, side, quantity, price, currency)
      select id, ${time("ms")}, ${time("ms + 30000")}, ${time("ms + 90000")}, ${time("ms + 10")},
        case when replaced then 'replaced' else 'cancelled' end::quote_status,
        case when replaced then ${id("ms + 10", `n + ${LIVE}`)} end, owner, 'I' || n % 20, 'buy', 10, 100.25, 'USD'
      from seeds
    ), new_events as (
      insert into events (id, occurred_at, type, subject_id, counterparty_id, actor)
      select id, at, type, quote_id, owner, '${deployment.desk.keyId}' from happenings
    )
    insert into feed (position, event_id, counterparty_id) select position, id, owner from happenings`);
  await deployment.sql("vacuum analyze");
}

export async function takeTurn(contender, books, seconds) {
  const [quietSeconds, besideSeconds] = [seconds / 2, 4 * seconds];
  const needed = Math.ceil(1.3 * books.perSecond * (2 * quietSeconds + besideSeconds)) - books.calls.length;
  books.calls = books.calls.concat(callsFor(contender, await contender.issue(Math.max(0, needed), 1)));
  async function hot(seconds) {
    let result;
    await checked(contender, async () => {
      result = await drive(contender, books.calls, { ...SHAPES.hot, seconds });
      return result.accepts;
    });
    books.calls = books.calls.slice(result.accepts);
    books.perSecond = Math.max(books.perSecond, result.perSecond);
    return { accepts: result.accepts, elapsed: result.elapsed };
  }

  const quiet = [await hot(quietSeconds)];
  const options = { env: contender.deployment.env, cwd: tmpdir(), stdio: ["ignore", "ignore", "inherit"] };
  const child = spawn(process.execPath, [CLI, "prune", "--before", books.before], options);
  const { kill } = supervise(child);
  const began = performance.now();
  const beside = [];
  // In short stretches, of which only those count that the prune ran all through.
  while (child.exitCode === null && performance.now() - began < besideSeconds * 1000 && books.calls.length > 0) {
    const stretch = await hot(quietSeconds);
    if (child.exitCode === null) beside.push(stretch);
  }
  await kill();
  const code = child.exitCode;
  if (code) throw new Error(`The prune exited with ${code}.`);
  const elapsed = (performance.now() - began) / 1000;
  quiet.push(await hot(quietSeconds));
  return { quiet, beside, elapsed, finished: code === 0 };
}

export function report(turns, record) {
  const total = (items, field) => items.reduce((sum, item) => sum + item[field], 0);
  const rateOf = (stretches) => ({ perSecond: total(stretches, "accepts") / total(stretches, "elapsed") });
  record("firmquote hot, between prunes", rateOf(turns.flatMap(({ quiet }) => quiet)));
  record("firmquote hot, beside a prune", rateOf(turns.flatMap(({ beside }) => beside)));
  record("quotes pruned beside hot", { perSecond: QUOTES / total(turns, "elapsed") });
}

export async function check({ deployment }, { before, cursor, next, digest }) {
  const [{ pruned }] = await deployment.sql("select sum(quotes)::int as pruned from prunes");
  const left = await deployment.count("quotes where status in ('replaced', 'cancelled')");
  if (pruned !== QUOTES || left > 0) throw new Error(`${pruned} quotes were pruned, and ${left} are left.`);
  const { code, stdout } = await deployment.cli("verify");
  if (code !== 0) throw new Error(`The books are not clean: ${stdout.slice(-1000)}`);
  const { data } = await ok(deployment.desk.get(`/v1/events?after=${cursor}&limit=1`));
  if (data[0]?.data.id !== next.id) throw new Error("A cursor from among the pruned events missed the next event.");
  if ((await digestOf(deployment, before)) !== digest) throw new Error("An outcome or a trade has changed.");
}

async function digestOf(deployment, before) {
  const [{ digest }] = await deployment.sql(
    `select (select md5(string_agg(md5(o::text), '' order by quote_id)) from outcomes o where decided_at < $1)
      || (select md5(string_agg(md5(t::text), '' order by id)) from trades t where booked_at < $1) as digest`,
    before,
  );
  return digest;
}
