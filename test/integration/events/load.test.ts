import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deploy } from "../../support/shared.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { follow } from "./reader.ts";

const WRITERS = 4;
const BATCHES = THOROUGH ? 20 : 4;
const BATCH = 250;
/** A writer's events: its creation, its key, and for each batch its quotes, their trades and two changes to one trade. */
const EACH = 2 + BATCHES * (2 * BATCH + 2);

test("while four writers book trades, readers see each event once and each subject's in order", async (t) => {
  const deployment = await deploy({ workers: 2 });
  t.onTestFinished(() => deployment.close());
  const { desk } = deployment;
  const owners = await Promise.all(Array.from({ length: WRITERS }, () => deployment.counterparty()));

  async function write(owner) {
    for (let batch = 0; batch < BATCHES; batch++) {
      // An instrument each, so that no shared lock puts the writers' commits in order.
      const quotes = await deployment.quotes(owner, BATCH, { instrument: owner.id });
      const { id } = (await ok(owner.acceptBatch(quotes))).results[0].trade;
      await ok(desk.post(`/v1/trades/${id}/amend`, { version: 1, price: "2", reason: "Corrected" }));
      await ok(desk.post(`/v1/trades/${id}/settle`));
    }
  }
  const [all, own] = await Promise.all([
    // The desk and ops have a key each.
    follow(desk).until(2 + WRITERS * EACH),
    follow(owners[0]).until(EACH),
    ...owners.map(write),
  ]);

  expect(await deployment.count("trades")).toBe(WRITERS * BATCHES * BATCH);
  const stored = await deployment.sql("select id from events order by id");
  expect(all.map(({ id }) => id).sort()).toEqual(stored.map(({ id }) => id));

  const stories = new Map();
  for (const { type, data } of all) {
    const subject = data.quoteId ?? data.id;
    stories.set(subject, [...(stories.get(subject) ?? []), type]);
  }
  expect(new Set([...stories.values()].map(String))).toEqual(
    new Set([
      "counterparty.changed",
      "key.created",
      "quote.issued,trade.booked",
      "quote.issued,trade.booked,trade.amended,trade.settled",
    ]),
  );

  const theirs = all.filter(({ data }) => (data.counterpartyId ?? data.id) === owners[0].id);
  expect(own.map(({ id }) => id)).toEqual(theirs.map(({ id }) => id));
}, 180_000);
