import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, expectCleanBooks, placeOrder, quoteNow, times, whileLocked } from "../../support/helpers.ts";
import { THOROUGH } from "../../support/thorough.ts";

const app = await deployForFile({ edges: 2, workers: 2 });
const [here, there] = app.edges.map((edge) => ({ edge }));
const RACES = THOROUGH ? 500 : 120;
const AT_ONCE = 8;

/**
 * Runs a race for each subject. `judge` gets both answers and says whether the left side won. The loser of each race
 * gets more of a head start in the next, which keeps the finishes close on a machine of any speed.
 */
async function race(subjects, left, right, judge) {
  const waiting = subjects.values();
  const wins = { left: 0, right: 0 };
  const after = (ms, send) => (ms > 0 ? sleep(ms).then(send) : send());
  await times(AT_ONCE, async () => {
    for (const subject of waiting) {
      const lead = wins.left - wins.right;
      const answers = await Promise.all([after(lead, () => left(subject)), after(-lead, () => right(subject))]);
      wins[judge(...answers) ? "left" : "right"]++;
    }
  });
  expect(Math.min(wins.left, wins.right), JSON.stringify(wins)).toBeGreaterThanOrEqual(THOROUGH ? 50 : 1);
  return wins;
}

test.each([
  ["cancel", 200, "cancelled", undefined],
  ["replace", 201, "replaced", { ttlSeconds: 3600 }],
])(
  "in many races of a %s against an accept, exactly one side wins and both answers say so",
  async (verb, success, ended, body) => {
    const owner = await app.counterparty();
    const wins = await race(
      await app.quotes(owner, RACES),
      (quote) => app.desk.post(`/v1/quotes/${quote.id}/${verb}`, body, here),
      (quote) => owner.accept(quote, there),
      (desk, accept) => {
        const deskWon = desk.status === success;
        if (deskWon) expect(accept.body).toMatchObject({ status: "rejected", reason: ended });
        else {
          expect(accept.body.status).toBe("accepted");
          const quote = desk.body.quote?.tradeId
            ? { status: "accepted", tradeId: accept.body.trade.id }
            : { status: "closing" };
          expect(desk.body).toMatchObject({ status: 409, code: "wrong_state", quote });
        }
        return deskWon;
      },
    );
    expect(await app.count("trades where counterparty_id = $1", owner.id)).toBe(wins.right);
    expect(await app.count("quotes where counterparty_id = $1 and status = $2", owner.id, ended)).toBe(wins.left);
    expect(await app.count("quotes where counterparty_id = $1 and status = 'open'", owner.id)).toBe(
      body ? wins.left : 0,
    );
  },
  180_000,
);

test("in many races of an order's cancel against its match, exactly one side wins and both answers say so", async () => {
  const owner = await app.counterparty();
  const orders = [];
  while (orders.length < RACES) orders.push(...(await times(10, () => placeOrder(owner))));
  const wins = await race(
    orders,
    (order) => owner.post(`/v1/orders/${order.id}/cancel`, undefined, here),
    (order) => app.desk.post(`/v1/orders/${order.id}/match`, undefined, there),
    (cancel, match) => {
      const [winner, loser, status] = cancel.status === 200 ? [cancel, match, "cancelled"] : [match, cancel, "matched"];
      expect(winner.body.status).toBe(status);
      expect(loser.body).toMatchObject({ status: 409, code: "wrong_state", order: winner.body });
      return winner === cancel;
    },
  );
  expect(await app.count("trades where counterparty_id = $1", owner.id)).toBe(wins.right);
  expect(await app.count("orders where counterparty_id = $1 and status = 'cancelled'", owner.id)).toBe(wins.left);
}, 180_000);

test.each(["replace", "mass cancel"])(
  "a mass cancel that races a replace leaves neither the old quote nor the new one open, when the %s is first",
  async (first) => {
    const owner = await app.counterparty();
    const quote = await app.quote(owner);
    const calls = {
      replace: () => app.desk.post(`/v1/quotes/${quote.id}/replace`, { ttlSeconds: 3600 }, here),
      "mass cancel": () => app.desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }, there),
    };
    const isUnderWay = {
      replace: async () =>
        (await ok(app.desk.get("/v1/withdrawals"))).data.some(({ quoteIds }) => quoteIds?.[0] === quote.id),
      "mass cancel": async () => (await app.count("mass_cancels where counterparty_id = $1", owner.id)) === 1,
    };
    const answers = {};
    // Both are under way before either can commit.
    await whileLocked(app, "select from quotes where id = $1 for update", [quote.id], async () => {
      for (const name of new Set([first, ...Object.keys(calls)])) {
        answers[name] = calls[name]();
        await expect.poll(isUnderWay[name]).toBe(true);
      }
    });

    // The mass cancel has made its first commit, so it covers the quote, whichever of the two then ends it.
    expect(await ok(answers["mass cancel"])).toEqual({ cancelled: 1, acceptedFirst: 0 });
    expect((await answers.replace).status).toBe(409);
    expect((await quoteNow(app, quote)).status).toBe("cancelled");
    expect((await ok(owner.get("/v1/quotes?status=open"))).data).toEqual([]);
  },
);

test("a mass cancel that races batches of accepts counts exactly the quotes that did not trade", async () => {
  const owner = await app.counterparty();
  const quotes = (await app.quotes(owner, 200)).toReversed();
  const batches = Array.from({ length: 10 }, (_, i) => ok(owner.acceptBatch(quotes.slice(20 * i, 20 * i + 20), there)));
  await Promise.race(batches);
  const { cancelled } = await ok(app.desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }, here));

  const results = (await Promise.all(batches)).flatMap(({ results }) => results);
  expect(results.filter(({ reason }) => reason === "cancelled")).toHaveLength(cancelled);
  expect(await app.count("trades where counterparty_id = $1", owner.id)).toBe(200 - cancelled);
});

test("these races leave clean books, and no deadlock in any log", async () => {
  await expectCleanBooks(app);
  expect([...app.edges, ...app.workers].filter(({ output }) => /deadlock/.test(output))).toEqual([]);
});
