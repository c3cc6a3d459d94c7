// While a counterparty's or an instrument's row is locked, only the calls that need that row wait.
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  lockWaiters,
  newInstrument,
  outcomeOf,
  quoteNow,
  verdict,
} from "../../support/helpers.ts";
import { watched } from "../../support/watched-caller.ts";
import { whilePaused } from "../accepts/queue.ts";
import {
  knownTo,
  LIFE,
  replaced,
  statusesOf,
  untilArrived,
  whileCounterpartyLocked,
  whileInstrumentLocked,
} from "./support.ts";

const app = await deployForFile();
const [edge] = app.edges;
const desk = watched(app.desk);
/** More than all of an edge's connections to Postgres. */
const MANY = 40;
const LARGER = { quantity: "20", ...LIFE };

const replace = ({ id }, changes) => desk.post(`/v1/quotes/${id}/replace`, changes);
const replaceAll = (...pairs) =>
  desk.post("/v1/quotes/replace", { replacements: pairs.map(([{ id }, changes]) => ({ id, ...changes })) });
const resultsOf = async (batch) => (await ok(batch)).results.map(replaced);
const cancel = ({ id }) => desk.post(`/v1/quotes/${id}/cancel`);

/** A counterparty and an instrument, each with a limit, and the terms of a quote that reserves against both. */
async function party() {
  const [owner, instrument] = [await knownTo(app, edge, { creditLimits: { USD: "1000000" } }), newInstrument()];
  await ok(desk.put(`/v1/instruments/${instrument}`, { positionLimit: "1000000" }));
  const terms = { instrument, reserve: true };
  return { owner, instrument, terms, quotes: (count) => app.quotes(owner, count, terms) };
}

describe.each([
  ["a counterparty", ({ owner }, work) => whileCounterpartyLocked(app, owner, work)],
  ["an instrument", ({ instrument }, work) => whileInstrumentLocked(app, instrument, work)],
])("while %s is locked", (_, whileLocked) => {
  /** Gives a check that another's calls of every kind are served. */
  async function bystander() {
    const { owner, terms, quotes } = await party();
    const [cancelled, accepted, single, ...batch] = await quotes(5);
    return async () => {
      expect({
        cancel: await verdict(cancel(cancelled)),
        read: await verdict(owner.get("/v1/quotes")),
        issue: await verdict(desk.post("/v1/quotes", termsFor(owner, terms))),
        batch: await resultsOf(replaceAll(...batch.map((quote) => [quote, LARGER]))),
        replace: await verdict(replace(single, LARGER)),
        accept: await outcomeOf(owner.accept(accepted)),
      }).toEqual({
        cancel: "200",
        read: "200",
        issue: "201",
        batch: ["open", "open"],
        replace: "201",
        accept: "accepted",
      });
    };
  }

  test("replaces that need more of it only cancel, and neither they nor the cancels behind them hold up another", async () => {
    const [locked, expectServed] = [await party(), await bystander()];
    const [singles, batched] = [await locked.quotes(MANY / 2), await locked.quotes(MANY / 2)];
    await whileLocked(locked, async () => {
      const replaces = [
        ...singles.map((quote) => replace(quote, LARGER)),
        ...batched.map((quote) => replaceAll([quote, LARGER])),
      ];
      await untilArrived(edge, replaces);
      const cancels = [...singles, ...batched].filter((_, i) => i % 2).map(cancel);
      await untilArrived(edge, cancels);
      await expectServed();

      const answers = await Promise.all(replaces);
      expect(answers.map(({ status }) => status)).toEqual([...singles.map(() => 409), ...batched.map(() => 200)]);
      const results = new Set(answers.map(({ body }) => replaced(body.results?.[0] ?? body)));
      expect([...results]).toEqual(["wrong_state, cancelled"]);
      expect(statusesOf(await Promise.all(cancels))).toEqual([200]);
    });
    expect(statusesOf((await ok(locked.owner.get("/v1/quotes"))).data)).toEqual(["cancelled"]);
  });

  test("reserving issues wait for it, and hold up nobody", async () => {
    const [locked, expectServed] = [await party(), await bystander()];
    const { issues } = await whileLocked(locked, async () => {
      const issues = Array.from({ length: MANY }, () => desk.post("/v1/quotes", termsFor(locked.owner, locked.terms)));
      await untilArrived(edge, issues);
      await expectServed();
      const plain = termsFor(locked.owner, { instrument: locked.instrument });
      expect(await verdict(desk.post("/v1/quotes", plain))).toBe("201");
      return { issues };
    });
    // On a busy machine, some may have run out of time.
    expect([201, 503]).toEqual(expect.arrayContaining(statusesOf(await Promise.all(issues))));
  });

  test("a replace that needs no more than its old quote goes through, and in a batch only the item that needs more is cancelled", async () => {
    const [locked, other] = [await party(), await party()];
    const [[same, smaller, cheaper, larger], [others]] = [await locked.quotes(4), await other.quotes(1)];
    await whileLocked(locked, async () => {
      const batch = replaceAll([smaller, { quantity: "5", ...LIFE }], [larger, LARGER], [others, LARGER]);
      const singles = [replace(same, LIFE), replace(cheaper, { price: "0.5", ...LIFE })];
      expect(await Promise.all(singles.map(verdict))).toEqual(["201", "201"]);
      expect(await resultsOf(batch)).toEqual(["open", "wrong_state, cancelled", "open"]);
    });
    const { reserved } = await ok(desk.get(`/v1/counterparties/${locked.owner.id}`));
    expect(reserved).toEqual({ USD: "20" });
  });
});

test("an accept that has been waiting for a lock is not decided while the queue is paused", async () => {
  const owner = await knownTo(app, edge);
  const quote = await app.quote(owner);
  await whileCounterpartyLocked(app, owner, async (release) => {
    expect(await verdict(owner.accept(quote, { wait: 0.5 }))).toBe("202");
    await whilePaused(app, async () => {
      // A try that began before the pause may run to its end.
      expect(await verdict(owner.poll(quote, { wait: 0.5 }))).toBe("202");
      await expect.poll(() => lockWaiters(app)).toBe(0);
      await release();
      expect(await verdict(owner.poll(quote, { wait: 1 }))).toBe("202");
      expect((await quoteNow(app, quote)).status).toBe("open");
    });
  });
  expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
});

test("the books are clean after all that", () => expectCleanBooks(app));
