import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { ArrivalOrder } from "../../src/arrival/order.ts";

const ALL = { counterpartyId: null, instrument: null };

/** `sent` names what has asked for its stamp. Each gives the means to answer it. */
function newOrder() {
  const [order, sent] = [new ArrivalOrder(), []];
  function arrive(kind, name, subject) {
    const answer = {};
    const answered = new Promise((resolve, reject) => Object.assign(answer, { resolve, reject }));
    const stamped = order[kind](subject, () => sent.push(name) && answered);
    return { ...answer, stamped };
  }
  return {
    sent: () => nextTurn(sent),
    accept: (name, counterpartyId, ...quoteIds) => arrive("accept", name, { counterpartyId, quoteIds }),
    withdraw: (name, cover) => arrive("withdrawal", name, { ...ALL, ...cover }),
  };
}

test.each([
  [{ quoteIds: ["other", "q2"] }, true],
  [{ counterpartyId: "acme" }, true],
  [{ instrument: "TIN" }, true],
  [{ groupId: "request" }, true],
  [{}, true],
  [{ quoteIds: ["other"] }, false],
  [{ counterpartyId: "birch" }, false],
  [{ counterpartyId: "birch", quoteIds: ["q1"] }, false],
])("a withdrawal of %j waits for acme's earlier accept of q1 and q2: %s", async (cover, waits) => {
  const { accept, withdraw, sent } = newOrder();
  const [earlier, withdrawal] = [accept("accept", "acme", "q1", "q2"), withdraw("withdrawal", cover)];
  expect(await sent()).toEqual(waits ? ["accept"] : ["accept", "withdrawal"]);
  earlier.resolve(1);
  withdrawal.resolve(2);
  expect([await earlier.stamped, await withdrawal.stamped]).toEqual([1, 2]);
});

test("a later accept stays behind a waiting withdrawal that covers it, until that is sent", async () => {
  const { accept, withdraw, sent } = newOrder();
  const earlier = accept("earlier", "acme", "q1");
  withdraw("withdrawal", { counterpartyId: "acme" });
  accept("later", "acme", "q2");
  accept("another's", "birch", "q3");
  expect(await sent()).toEqual(["earlier", "another's"]);
  earlier.resolve();
  expect(await sent()).toEqual(["earlier", "another's", "withdrawal", "later"]);
});

test("an accept that fails holds nothing up", async () => {
  const { accept, withdraw, sent } = newOrder();
  const earlier = accept("accept", "acme", "q1");
  withdraw("withdrawal");
  earlier.reject(new Error("Planted"));
  await expect(earlier.stamped).rejects.toThrow("Planted");
  expect(await sent()).toEqual(["accept", "withdrawal"]);
});
