import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  exposureOf,
  idsOf,
  legacyHolder,
  linkHolder,
  newInstrument,
  newKey,
  outcomeOf,
  positionOf,
  standingHolder,
  times,
  verdict,
  whileHeldBack,
} from "../../support/helpers.ts";
import { act, book, reason } from "./support.ts";

const app = await deployForFile();
const { desk } = app;
const now = ({ id }) => ok(desk.get(`/v1/trades/${id}`));
const listed = async (caller, query) => (await ok(caller.get(`/v1/trades?${query}`))).data;
const settlementOf = (owner, trades, currency = "USD") =>
  desk.post("/v1/settlements", {
    counterpartyId: owner.id,
    currency,
    trades: trades.map(({ id, version }) => ({ id, version })),
  });

describe("agreement", () => {
  test("a trade that is amended to five times its size can be disputed, and is then not settled", async () => {
    const owner = await app.counterparty();
    const [trade, other] = [await app.trade(owner), await app.trade(owner, { price: "2" })];
    expect(await verdict(act(owner, "dispute", trade))).toBe("409 wrong_state");
    const amended = await ok(act(desk, "amend", trade, { quantity: "50" }));
    expect(amended).toMatchObject({ agreement: "unconfirmed", lastAgreed: { quantity: "10", price: "1" } });
    expect(await verdict(act(owner, "dispute", trade))).toBe("409 version_conflict");

    const disputed = await ok(act(owner, "dispute", amended, { reason: "It was 10" }));
    expect(disputed).toEqual({
      ...amended,
      agreement: "disputed",
      agreementReason: "It was 10",
      updatedAt: disputed.updatedAt,
    });
    expect(await verdict(act(desk, "settle", disputed))).toBe("409 wrong_state");
    expect((await settlementOf(owner, [disputed, other])).body).toMatchObject({
      code: "wrong_state",
      detail: `Nothing was settled: ${trade.id} is disputed.`,
      trades: [{ id: trade.id, agreement: "disputed" }],
    });
    expect(await exposureOf(owner)).toEqual({ USD: "70" });
    expect((await ok(owner.get("/v1/balances"))).data).toMatchObject([{ trades: 1, disputed: 1, net: "20" }]);
    expect(
      await ok(settlementOf(owner, await listed(owner, "status=booked&agreement=agreed,unconfirmed"))),
    ).toMatchObject({ net: "20" });
    expect((await ok(owner.get("/v1/balances"))).data).toMatchObject([{ trades: 0, disputed: 1, amount: "0" }]);

    const restored = await ok(act(desk, "amend", disputed, { quantity: "10.0" }));
    expect(restored).toMatchObject({ agreement: "agreed", agreementReason: null, lastAgreed: null });
    expect(await eventsOf(app, trade)).toEqual(["trade.booked", "trade.amended", "trade.disputed", "trade.amended"]);
    const { data } = await ok(desk.get(`/v1/trades/${trade.id}/versions`));
    expect(data[1]).toEqual({ ...disputed, changedAt: amended.updatedAt, actor: desk.keyId });
  });

  test("an affirm moves what is agreed, and neither an allocation nor a late dispute undoes an answer", async () => {
    const owner = await app.counterparty();
    const amended = await ok(act(desk, "amend", await app.trade(owner), { price: "2" }));
    const first = newKey();
    await ok(act(owner, "dispute", amended, {}, first));
    const split = { allocations: [{ account: "a", quantity: "10" }], reason: undefined };
    const allocated = await ok(act(desk, "allocate", amended, split));
    expect(allocated.agreement).toBe("disputed");

    const affirmed = await ok(act(owner, "affirm", allocated));
    expect(await ok(act(owner, "affirm", allocated, { reason: "Again" }))).toEqual(affirmed);
    await ok(act(owner, "dispute", amended, {}, first));
    expect(await verdict(act(owner, "dispute", allocated, {}, { key: null }))).toBe("409 wrong_state");
    expect(await now(affirmed)).toEqual(affirmed);

    const back = await ok(act(desk, "amend", affirmed, { price: "1" }));
    expect(back).toMatchObject({ agreement: "unconfirmed", lastAgreed: { price: "2" } });
  });

  test("a settled or a cancelled trade can still be disputed and affirmed", async () => {
    const owner = await app.counterparty();
    const settled = await ok(act(desk, "settle", await ok(book(desk, owner))));
    const cancelled = await ok(act(desk, "cancel", await app.trade(owner)));
    for (const trade of [settled, cancelled]) {
      const { status, version } = trade;
      expect(trade.agreement).toBe("unconfirmed");
      expect(await ok(act(owner, "dispute", trade))).toMatchObject({ agreement: "disputed", status, version });
      if (trade === cancelled) expect((await ok(act(owner, "affirm", trade))).agreement).toBe("agreed");
    }
    expect(await verdict(act(desk, "settle", settled))).toBe("200");
  });

  const RIVALS = {
    settlement: (owner, trade) => settlementOf(owner, [trade]),
    settle: (_, trade) => act(desk, "settle", trade),
    amendment: (_, trade) => act(desk, "amend", trade, { price: "3" }),
  };

  test.each(Object.entries(RIVALS))("a dispute that races a %s ends in one of the two orders", async (name, rival) => {
    const owner = await app.counterparty();
    const rivalFirst = ["409 version_conflict", "done", 2, "unconfirmed"];
    const disputeFirst =
      name === "amendment" ? ["200", "done", 2, "unconfirmed"] : ["200", "409 wrong_state", 1, "disputed"];
    const sends = (trade) => [() => verdict(act(owner, "dispute", trade)), () => verdict(rival(owner, trade))];
    async function endOf(trade, answers) {
      const [dispute, other] = await Promise.all(answers);
      const { version, agreement } = await now(trade);
      return [dispute, other.replace(/^20.$/, "done"), version, agreement];
    }

    // Each in turn is held in its write, with the trade locked, while the other is sent.
    for (const [held, expected] of [disputeFirst, rivalFirst].entries()) {
      const [trade, answers] = [await ok(book(desk, owner)), []];
      await whileHeldBack(app, "update on trades", `new.id = '${trade.id}'`, async (untilHeld) => {
        answers[held] = sends(trade)[held]();
        await untilHeld();
        answers[1 - held] = sends(trade)[1 - held]();
        await now(trade);
      });
      expect(await endOf(trade, answers)).toEqual(expected);
    }
    for (const trade of await times(8, () => ok(book(desk, owner)))) {
      const answers = sends(trade).map((send) => send());
      expect([disputeFirst, rivalFirst]).toContainEqual(await endOf(trade, answers));
    }
  });

  test("a link answers only within its reach, and a link to a quote is shown only the summary", async () => {
    const [owner, rival] = await times(2, () => app.counterparty());
    const quote = await app.quote(owner);
    const { trade } = await ok(owner.accept(quote, { reference: "private", metadata: { book: "private" } }));
    const amended = await ok(act(desk, "amend", trade, { price: "2" }));
    const byPhone = await ok(book(desk, owner, { corrects: trade.id }));
    const [holder, standing] = [await linkHolder(app, quote), await standingHolder(app, owner)];

    const outsiders = [
      [holder, byPhone],
      [rival, amended],
      [await standingHolder(app, rival), amended],
      [await linkHolder(app, await app.quote(owner)), amended],
    ];
    for (const [caller, subject] of outsiders) {
      for (const verb of ["affirm", "dispute"]) expect(await verdict(act(caller, verb, subject))).toBe("404 not_found");
      for (const part of ["receipt", "versions"]) {
        expect(await verdict(caller.get(`/v1/trades/${subject.id}/${part}`))).toBe("404 not_found");
      }
    }
    const answers = [
      await act(holder, "dispute", amended),
      await act(holder, "affirm", trade),
      await holder.get(`/v1/trades/${trade.id}/versions`),
    ];
    expect(answers.map(({ status }) => status)).toEqual([200, 409, 200]);
    for (const { text } of answers) expect(text).not.toMatch(/private|actor/);
    expect((await ok(act(standing, "affirm", byPhone))).agreement).toBe("agreed");
  });

  test("a link from an earlier release is told what changed, and nowhere why", async () => {
    const owner = await app.counterparty();
    const quote = await app.quote(owner);
    const { trade } = await ok(owner.accept(quote));
    await ok(act(desk, "amend", trade, { price: "2" }));
    const [holder, legacy] = [await linkHolder(app, quote), legacyHolder(app, quote)];
    for (const path of ["page", `trades/${trade.id}`, `trades/${trade.id}/versions`]) {
      expect(JSON.stringify(await ok(holder.get(`/v1/${path}`)))).toContain(reason);
      expect(JSON.stringify(await ok(legacy.get(`/v1/${path}`)))).not.toContain(reason);
    }
  });

  test("trades are listed by several agreements, in pages from either end, and by the time of an answer", async () => {
    const owner = await app.counterparty();
    const trades = [];
    for (const verb of ["dispute", null, "affirm", "dispute", null]) {
      const trade = await ok(book(desk, owner));
      trades.push(verb ? await ok(act(owner, verb, trade)) : trade);
    }
    const open = idsOf(trades.filter(({ agreement }) => agreement !== "agreed")).sort();
    for (const [order, expected] of Object.entries({ asc: open, desc: open.toReversed() })) {
      const path = `/v1/trades?agreement=Disputed, unconfirmed,disputed&limit=3&order=${order}`;
      const { data, next } = await ok(owner.get(path));
      expect(idsOf([...data, ...(await ok(owner.get(`${path}&after=${next}`))).data])).toEqual(expected);
    }
    expect(await listed(owner, "agreement=agreed")).toEqual([trades[2]]);
    await expectInvalid(owner.get("/v1/trades?agreement=settled"), "agreement.0");

    await app.sql("select pg_sleep(0.002)");
    const answered = await ok(act(owner, "affirm", trades[1]));
    expect(await listed(owner, `updatedFrom=${answered.updatedAt}`)).toEqual([answered]);
  });
});

describe("a trade that the desk books", () => {
  test("records a deal by phone and a correction after payment, and counts against no fill limit", async () => {
    const owner = await app.counterparty({ fillLimit: { trades: 1, seconds: 3600 } });
    const instrument = newInstrument();
    const load = { instrument, side: "sell", quantity: "7.303", price: "210.35", currency: "GBP" };
    const trade = await ok(book(desk, owner, { ...load, deskReference: instrument }));
    expect(trade).toMatchObject({
      via: "desk",
      quoteId: null,
      orderId: null,
      agreement: "unconfirmed",
      changeReason: reason,
    });
    expect([await now(trade), ...(await listed(desk, `deskReference=${instrument}`))]).toEqual([trade, trade]);
    expect(await exposureOf(owner)).toEqual({ GBP: "1536.18605" });

    const paid = { net: "-1536.18605", amount: "-1536.19" };
    const asCsv = async (list) => (await owner.get(`/v1/${list}`, { headers: { accept: "text/csv" } })).text;
    expect((await ok(owner.get("/v1/balances"))).data).toMatchObject([paid]);
    expect(await asCsv("balances")).toMatch(/,amount\r\n.*,-1536\.19\r\n$/);
    const settlement = await ok(settlementOf(owner, [trade], "GBP"));
    expect([settlement, await ok(owner.get(`/v1/settlements/${settlement.id}`))]).toMatchObject([paid, paid]);
    expect(await asCsv("settlements")).toMatch(/,amount\r\n.*,-1536\.19\r\n$/);

    const correction = await ok(book(desk, owner, { ...load, side: "buy", quantity: "0.303", corrects: trade.id }));
    expect(await positionOf(app, instrument)).toBe("7");
    expect((await ok(owner.get(`/v1/trades?corrects=${trade.id}`))).data).toEqual([correction]);
    expect(await asCsv("trades")).toContain(`,unconfirmed,,,${trade.id},`);
    expect(await outcomeOf(owner.accept(await app.quote(owner)))).toBe("accepted");

    const { data } = await ok(owner.get(`/v1/events?subjectId=${correction.id}`));
    expect(data).toMatchObject([{ type: "trade.booked", data: correction }]);
    await ok(act(owner, "dispute", correction, { reason: "No regrade" }));
    const headers = { authorization: `Basic ${btoa(`ops:${app.ops.secret}`)}` };
    const storyOf = async (text) => (await app.caller().get(`/ops?q=${text}`, { headers })).text;
    expect(await storyOf(correction.id)).toMatch(/Trade booked by desk.*Trade disputed.*No regrade/s);
    expect(await storyOf(instrument)).toContain(trade.id);
  });

  test("a load that is too heavy for its credit is refused with the figures, and passes with an admin's override", async () => {
    const owner = await app.counterparty({ creditLimits: { USD: "25" } });
    const trade = await app.trade(owner);
    await app.quote(owner, { reserve: true });
    const refusal = { code: "credit_limit", usage: { limit: "25", used: "20", change: "10" } };
    expect((await book(desk, owner)).body).toMatchObject(refusal);
    expect((await act(desk, "amend", trade, { quantity: "20" })).body).toMatchObject(refusal);
    expect((await desk.post("/v1/quotes", termsFor(owner, { reserve: true }))).body).toMatchObject(refusal);
    expect((await owner.accept(await app.quote(owner))).text).not.toMatch(/usage|"25"/);

    const clerk = app.caller((await ok(desk.post("/v1/keys", { role: "desk", scopes: ["trades"] }))).secret);
    expect(await verdict(book(clerk, owner, { override: true }))).toBe("403 forbidden");
    expect(await verdict(act(clerk, "amend", trade, { quantity: "20", override: true }))).toBe("403 forbidden");

    expect((await ok(book(desk, owner, { quantity: "1", override: true }))).override).toBe(false);
    const heavy = await ok(act(desk, "amend", trade, { quantity: "20", override: true }));
    const { data } = await ok(desk.get(`/v1/events?subjectId=${trade.id}`));
    expect([heavy, await now(trade), data.at(-1).data]).toMatchObject(Array(3).fill({ override: true }));
    expect((await ok(act(desk, "settle", heavy))).override).toBe(false);
  });

  test("is stopped by a position limit, a halt and a suspension unless it overrides, and always by bad terms", async () => {
    const [owner, other] = await times(2, () => app.counterparty());
    const instrument = newInstrument();
    const stops = {
      position_limit: () => desk.put(`/v1/instruments/${instrument}`, { positionLimit: "5", maxPrice: "2" }),
      wrong_state: () => desk.put(`/v1/counterparties/${owner.id}`, { suspended: true }),
      halted: () => desk.post("/v1/halts", { instrument }),
    };
    for (const [code, stop] of Object.entries(stops)) {
      await ok(stop());
      expect(await verdict(book(desk, owner, { instrument }))).toBe(`409 ${code}`);
      expect((await ok(book(desk, owner, { instrument, override: true }))).override).toBe(true);
    }
    const overriding = (fields) => book(desk, owner, { instrument, override: true, ...fields });
    expect(await verdict(overriding({ price: "3" }))).toBe("409 out_of_bounds");
    await expectInvalid(overriding({ instrument: instrument.replace("X-", "X -") }), "instrument", /looks like/);
    await expectInvalid(overriding({ counterpartyId: "nobody" }), "counterpartyId");
    await expectInvalid(overriding({ corrects: (await app.trade(other)).id }), "corrects");
    expect(await positionOf(app, instrument)).toBe("-30");
  });

  test("races accepts for the last of a limit, and never passes it", async () => {
    const owner = await app.counterparty({ creditLimits: { USD: "50" } });
    const quotes = await app.quotes(owner, 10);
    await Promise.all(quotes.flatMap((quote) => [owner.accept(quote), book(desk, owner)]));
    expect(await exposureOf(owner)).toEqual({ USD: "50" });
  });
});

test("the books are clean after all that", () => expectCleanBooks(app));
