// The tests of what history/waiting.ts left unfinished.
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { send } from "./recorder.ts";

const tooLate = (subject) => ({ status: 409, body: { code: "wrong_state", ...subject } });
const CANCELLED = { quote: { status: "cancelled" } };
/** Of a withdrawal that is sent for each of a race's quotes: the first three had been accepted. */
const perQuote = (answer) => [...Array(3).fill(tooLate()), ...Array(5).fill(answer)];
const endedAs = (body) => perQuote({ status: 200, body });
const itemError = (subject) => ({ status: "error", code: "wrong_state", ...subject });
const BATCH = [
  { status: 200, body: { results: [...Array(3).fill(itemError()), ...Array(5).fill(itemError(CANCELLED))] } },
];

/** What the repeats of each race's calls get. A replace that is carried out late only cancels. */
const ANSWERS = {
  cancel: endedAs({ status: "cancelled" }),
  committedCancel: endedAs({ status: "cancelled" }),
  replace: perQuote(tooLate(CANCELLED)),
  batchReplace: BATCH,
  batchReplaceOfKilledEdge: BATCH,
  decline: endedAs({ status: "declined", declineReason: "Too dear" }),
  declineRequest: endedAs({ status: "declined", reason: "Too slow" }),
  cancelRequest: endedAs({ status: "cancelled", reason: "Too slow" }),
  massCancel: [{ status: 200, body: { cancelled: 5 } }],
  unfinishedMassCancel: [{ status: 200, body: { cancelled: 5 } }],
  halt: [{ status: 201, body: { cancelled: 5, reason: "An outage", liftedAt: null } }],
};

const RACES = Object.keys(ANSWERS);

/** With an edge and no worker. */
export function testStillWaiting({ old, as }) {
  test("lists the accepts that wait in either store", async () => {
    const { data } = await ok(as(old.keys.late).get("/v1/accepts?status=pending&limit=1000"));
    const raced = Object.values(old.races).flatMap(({ before, after }) => [...before, ...after]);
    const waiting = [...raced, ...old.waiting, ...old.partlyAccepted, ...old.groups.flat(), old.viaRelay, old.stuck];
    expect(data.map(({ quoteId }) => quoteId)).toEqual(expect.arrayContaining(waiting.map(({ id }) => id)));
  });

  test("puts a new cancel behind an accept that waits", async () => {
    for (const { id, store } of old.partlyAccepted) {
      const answer = await as(old.credentials.desk).post(`/v1/quotes/${id}/cancel`);
      expect(answer, store).toMatchObject(tooLate({ quote: { status: "closing" } }));
    }
  });

  // The tests below then find that these accepts did not trade.
  test("takes new accepts of quotes whose withdrawals wait", async () => {
    const quotes = RACES.map((name) => old.races[name].unaccepted[0]);
    const { results } = await ok(as(old.keys.late).acceptBatch(quotes, { wait: 0 }));
    for (const { status } of results) expect(status).toBeOneOf(["pending", "rejected"]);
  });
}

/** With a worker. Nothing is sent again until it has been carried out. */
export function testCarriedOut({ old, app, as }) {
  const outcomeOf = (quote) => ok(as(old.keys.late).poll(quote, { wait: 30 }));
  const verdictOf = (quote) => outcomeOf(quote).then(({ status, reason }) => reason ?? status);
  const verdictsOf = (quotes) => Promise.all(quotes.map(verdictOf));
  const statusOf = async ({ id }) => (await ok(as(old.keys.late).get(`/v1/quotes/${id}`))).status;
  const statusesOf = (quotes) => () => Promise.all(quotes.map(statusOf));
  const pendingWithdrawals = async () => (await ok(as(old.credentials.desk).get("/v1/withdrawals"))).data;
  async function repeat(call) {
    const { status, replayed, text } = await send(app.url, call);
    expect(replayed, text).toBe(true);
    return { status, body: JSON.parse(text) };
  }

  test.for(RACES)(
    "carries out a withdrawal (%s) after the accepts that came first, and before the others",
    async (name) => {
      const { before, after, unaccepted, calls } = old.races[name];
      const ending = name === "decline" ? "declined" : "cancelled";
      expect(before.map(({ store }) => store)).toEqual(["Redis", "Postgres", "both"]);
      expect(await verdictsOf(before)).toEqual(Array(3).fill("accepted"));
      expect(await verdictsOf(after)).toEqual(Array(3).fill(ending));
      await expect.poll(statusesOf(unaccepted)).toEqual([ending, ending]);
      // A withdrawal that met the lock of an accept's transaction is tried again a moment later.
      await expect.poll(pendingWithdrawals).toEqual([]);
      expect(await Promise.all(calls.map(repeat))).toMatchObject(ANSWERS[name]);
    },
  );

  test("finishes a halt that a worker had begun, and counts each of its quotes once", async () => {
    const { quotes, call } = old.unfinishedHalt;
    await expect.poll(statusesOf(quotes)).toEqual(Array(3).fill("cancelled"));
    expect(await repeat(call)).toMatchObject({ status: 201, body: { cancelled: 3, acceptedFirst: 0 } });
  });

  test("gives a group to its first accept, whichever store held that", async () => {
    const verdicts = await Promise.all(old.groups.map(verdictsOf));
    expect(verdicts).toEqual(Array(3).fill(["accepted", "group_taken", "group_taken"]));
  });

  test("decides waiting accepts on the terms that they stated", async () => {
    const part = { reference: "PO-9", trade: { quantity: "250", metadata: { lot: 9 } } };
    expect(await Promise.all(old.partlyAccepted.map(outcomeOf))).toMatchObject(Array(3).fill(part));
    expect(await verdictsOf(old.misstated)).toEqual(Array(3).fill("terms_mismatch"));
    expect(await outcomeOf(old.viaRelay)).toMatchObject({ trade: { via: "relay" } });
  });

  test("books an accept that was stuck, now that its cause is gone", async () => {
    expect(await verdictOf(old.stuck)).toBe("accepted");
  });

  test("carries out neither a late copy of a mass cancel nor what came under a revoked key", async () => {
    expect(await verdictsOf(old.notWithdrawn)).toEqual(["accepted", "accepted"]);
    await expect.poll(() => statusOf(old.acceptedUnderRevokedKey)).toBe("cancelled");
  });

  test("leaves no accept waiting", async () => {
    const pending = async () => (await ok(as(old.credentials.desk).get("/v1/accepts?status=pending"))).data;
    await expect.poll(pending).toEqual([]);
  });
}
