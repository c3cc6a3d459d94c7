import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../../../src/platform/time.ts";
import { PROBER, TERMS } from "../failover/resumption.ts";
import { Random } from "../random.ts";
import { FEATURE, makeTrialRelease, TRIAL_FORMAT } from "./trial-release.ts";

/** Trading must never pause for longer. */
const PAUSE_MS = 2000;
/** How long each mix of releases serves. */
const STAGE_MS = 1000;
/** Processes that have just started are slow, which is no part of a rollout. */
const WARM_UP_MS = 8000;
/** A transaction holds the table for this long after `migrate` has asked for it, so a queue behind that would show. */
const HOLD_MS = 1.5 * PAUSE_MS;
const PROBE_REST_MS = 200;
const GIVE_UP_MS = 45_000;

/** Migrates to a trial next release, rolls it out process by process, and rolls it back. It notes each step's longest pause. */
export async function rollOut({ rig, seed, pauses }, load) {
  const { deployment, edges, workers, history } = rig;
  const random = new Random(seed, "rollout");
  load.partners.set(PROBER, await load.desk.onboard(random, PROBER));
  const next = makeTrialRelease();
  await sleep(WARM_UP_MS);
  const prober = new Prober(load, random, pauses);
  const featured = [];

  async function step(name, work) {
    prober.step = name;
    await work();
    const upgraded = edges.filter(({ programs }) => programs);
    featured.push(...(await Promise.all(upgraded.map((edge) => prober.accept(FEATURE, edge)))));
    await sleep(STAGE_MS);
  }
  const replace = (slot, programs) =>
    step(`${slot.name} to the ${programs ? "next" : "present"} release`, async () => {
      await slot.stop();
      slot.programs = programs;
      await slot.start();
    });
  async function untilDoctorSays(line) {
    const deadline = Date.now() + GIVE_UP_MS;
    for (; Date.now() < deadline; await sleep(500)) if (line.test((await deployment.cli("doctor")).stdout)) return;
    throw new Error(`doctor never said ${line}`);
  }

  try {
    await step("before", () => sleep(PAUSE_MS));
    await step("migrate", () => migrateBehindTransaction(deployment, next));
    // An edge goes first, against the docs' advice, so that older workers meet newer records.
    await replace(edges[0], next.programs);
    await untilDoctorSays(/^error +No running worker can read/m);
    for (const slot of [workers[0], edges[1], workers[1]]) await replace(slot, next.programs);

    for (const slot of [workers[1], ...edges]) await replace(slot, undefined);
    await step("draining", () => untilDoctorSays(/^ok +This release can read every record/m));
    await replace(workers[0], undefined);
  } finally {
    await prober.stop();
    next.remove();
  }

  for (const [name, ms] of Object.entries(pauses)) {
    if (ms > PAUSE_MS) history.incident("trading never pauses for over 2 s", `${name}: ${ms} ms`);
  }
  const newer = `outcomes where trial_format = ${TRIAL_FORMAT}`;
  const missed =
    featured.length - (await deployment.count(`${newer} and reason is null and quote_id = any($1)`, featured));
  if (missed > 0)
    history.incident("a newer worker decides a newer record", `${missed} of ${featured.length} did not trade so`);
  return { "accepts decided in the newer format": await deployment.count(newer) };
}

async function migrateBehindTransaction(deployment, next) {
  const holder = await deployment.pool.connect();
  await holder.query("begin; select from outcomes limit 1");
  let result;
  const migrating = next.cli("migrate", deployment.env).then((ended) => {
    result = ended;
  });
  while (!result && !(await deployment.count("pg_locks where relation = 'outcomes'::regclass and not granted")))
    await sleep(30);
  await sleep(HOLD_MS);
  await holder.query("rollback").finally(() => holder.release());
  await migrating;
  if (result.code !== 0) throw new Error(result.stderr);
}

/** A counterparty that is issued a quote and accepts it, five times a second. A pause is a time in which it hears of no trade. */
class Prober {
  step = "before";
  #stopping = false;
  #finished;

  constructor(load, random, pauses) {
    Object.assign(this, { load, random });
    this.#finished = this.#trade(pauses);
  }

  stop() {
    this.#stopping = true;
    return this.#finished;
  }

  /** Gives the quote's id, once an edge has answered. */
  async accept(reference, slot) {
    const [{ desk, routes }, random] = [this.load, this.random.fork()];
    const [quote] = await desk.issue(random, PROBER, 1, () => TERMS);
    const options = { slot, body: { token: quote.token, reference }, headers: { prefer: "wait=3" } };
    while (![200, 202].includes(await routes.single(random, quote, options))) await sleep(20);
    return quote.id;
  }

  /** Tries overlap, so that a slow call on a busy machine is not taken for a pause. */
  async #trade(pauses) {
    const [{ history }, tries] = [this.load, []];
    let tradedAt = Date.now();
    const notePause = () => {
      pauses[this.step] = Math.max(pauses[this.step] ?? 0, Date.now() - tradedAt);
    };
    const tryOnce = async () => {
      const [answer = "{}"] = history.quotes.get(await this.accept("plain")).answers;
      if (this.#stopping || !JSON.parse(answer).trade) return;
      notePause();
      tradedAt = Date.now();
    };
    for (; !this.#stopping; await sleep(PROBE_REST_MS)) {
      notePause();
      tries.push(tryOnce().catch((error) => history.incident("the run ends", error.stack)));
    }
    await within(GIVE_UP_MS, Promise.all(tries));
  }
}
