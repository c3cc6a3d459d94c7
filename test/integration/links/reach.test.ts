import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  idsOf,
  legacyHolder,
  linkHolder,
  newInstrument,
  outcomeOf,
  standingHolder,
  times,
  verdict,
} from "../../support/helpers.ts";
import { routesOf } from "../http/cases.ts";
import { issueGroup, twoWay } from "../trading/support.ts";
import { replace, side, tick, untilStopped } from "./support.ts";

const app = await deployForFile();
const { desk } = app;
const reachOf = async (holder) => idsOf((await ok(holder.get("/v1/quotes"))).data).sort();

describe("a link to a quote", () => {
  test("accepts it, and reads its outcome and its trade's present terms", async () => {
    const owner = await app.counterparty();
    const quote = await app.quote(owner);
    const holder = await linkHolder(app, quote);
    expect(holder.link.url).toMatch(new RegExp(`^${app.url}/accept/${quote.id}#[a-z0-9]+$`));
    const outcome = await ok(holder.accept(await ok(holder.get(`/v1/quotes/${quote.id}`))));
    expect(outcome.trade).toMatchObject({ via: "link", counterpartyId: owner.id });
    expect(await ok(holder.poll(quote))).toEqual(outcome);

    const path = `/v1/trades/${outcome.trade.id}`;
    const allocations = [{ account: "private", quantity: "4" }];
    await ok(desk.post(`${path}/amend`, { version: 1, quantity: "4", allocations, reason: "Reweighed" }));
    const { body, text } = await holder.get(path);
    expect(body).toMatchObject({ status: "booked", quantity: "4", changeReason: "Reweighed" });
    expect((await legacyHolder(app, quote).get(path)).text).not.toMatch(/private|Reweighed/);
    expect(text).not.toContain("private");
    expect((await ok(desk.get(`${path}/versions`))).data[0].actor).toBe(holder.link.id);
  });

  test("follows replacements, from before it was made and after, and reaches no predecessor", async () => {
    const first = await app.quote(await app.counterparty());
    const second = await replace(app, first);
    const third = await replace(app, second);
    const holder = await linkHolder(app, second);
    const fourth = await replace(app, third);
    expect(await reachOf(holder)).toEqual(idsOf([second, third, fourth]));
    expect(await verdict(holder.accept(first))).toBe("404 unknown_token");
    expect(await outcomeOf(holder.accept(third))).toBe("replaced");
    expect(await outcomeOf(holder.accept(fourth))).toBe("accepted");
  });

  test("misses no replacement that is made at the same moment", async () => {
    const quotes = await app.quotes(await app.counterparty(), 30);
    await times(quotes.length, async (i) => {
      const [holder, successor] = await Promise.all([linkHolder(app, quotes[i]), replace(app, quotes[i])]);
      expect(await reachOf(holder)).toEqual(idsOf([quotes[i], successor]));
    });
  });

  test("follows its side of a price, with each tick's other side, through a prune, until that side ends", async () => {
    const price = { owner: await app.counterparty(), instrument: newInstrument() };
    const move = async (sides = { bid: side("1"), offer: side("2") }) => (await tick(app, { ...price, ...sides }))[0];
    const first = await move();
    const holder = await linkHolder(app, first.bid);
    const second = await move();
    expect(await reachOf(holder)).toEqual(idsOf([first.bid, first.offer, second.bid, second.offer]).sort());

    await expect.poll(() => app.count("unsequenced_events")).toBe(0);
    expect((await app.cli("prune", "--before", new Date().toISOString())).code).toBe(0);
    expect(await app.count("link_reach where link_id = $1", holder.link.id)).toBe(1);
    const third = await move();
    expect((await ok(holder.post(`/v1/quotes/${third.offer.id}/decline`))).status).toBe("declined");
    const fourth = await move({ offer: side("3") });
    expect(await verdict(holder.accept(fourth.offer))).toBe("404 unknown_token");
  });

  test("goes on to its group once its quote is cancelled, and is told no secret but its own", async () => {
    const [bid, offer] = await twoWay(app, await app.counterparty());
    const holder = await linkHolder(app, bid);
    await ok(desk.post(`/v1/quotes/${bid.id}/cancel`));
    const { data } = await ok(holder.get(`/v1/quotes/${bid.id}/siblings`));
    expect(data).toMatchObject([{ quote: { id: offer.id }, secret: holder.secret }]);
    expect(await outcomeOf(holder.accept(await replace(app, offer)))).toBe("accepted");
  });
});

describe("a link from an earlier release", () => {
  test("gains no reach, and is shut off by a cancel of its quote", async () => {
    const [bid, offer] = await twoWay(app, await app.counterparty());
    const holder = legacyHolder(app, bid);
    expect(await reachOf(holder)).toEqual([bid.id]);
    expect(await verdict(holder.accept(offer))).toBe("404 unknown_token");
    expect((await ok(holder.get("/v1/page"))).offers[1]).toMatchObject({
      id: offer.id,
      secret: legacyHolder(app, offer).secret,
    });
    await ok(desk.post(`/v1/quotes/${bid.id}/cancel`));
    expect((await ok(holder.get(`/v1/quotes/${bid.id}/siblings`))).data).toEqual([]);
    expect((await holder.get(`/v1/page?tapped=${offer.id}`)).text).not.toContain(offer.id);
  });

  test("is void once its quote or its counterparty is edited, and is no token", async () => {
    const [owner, stranger] = [await app.counterparty(), await app.counterparty()];
    const [own, other] = await app.quotes(owner, 2);
    const { secret } = legacyHolder(app, own);
    const fromToken = `${own.token.replace("fqt", "fql")}_${owner.id}`;
    for (const edited of [secret.replace(own.id, other.id), secret.replace(owner.id, stranger.id), fromToken]) {
      expect(await verdict(app.caller(edited).get(`/v1/quotes/${own.id}`))).toBe("401 unauthorized");
    }
    expect(await verdict(owner.accept({ token: secret }))).toBe("404 unknown_token");
  });

  test("ends with every other link to its quote's group, and standing links stay", async () => {
    const [owner, rival] = [await app.counterparty(), await app.counterparty()];
    const [bid, offer, theirs] = await issueGroup(app, [owner], [owner, { side: "sell" }], [rival]);
    const newBid = await replace(app, bid, "1");
    await app.sql("update deployment set links_since = now()");
    const fresh = [await linkHolder(app, bid), await linkHolder(app, theirs)];
    const kept = [await standingHolder(app, owner), await linkHolder(app, await app.quote(owner))];

    expect(idsOf((await ok(desk.delete(`/v1/quotes/${offer.id}/link`))).revoked)).toEqual(
      fresh.map(({ link }) => link.id),
    );
    const legacy = [bid, offer, newBid].map((quote) => legacyHolder(app, quote));
    expect(await verdict(legacy[0].get(`/v1/quotes/${bid.id}/siblings`))).toBe("401 unauthorized");
    await Promise.all([...fresh, ...legacy].map((holder) => untilStopped(app, holder)));
    for (const holder of [...kept, await linkHolder(app, offer)]) await ok(holder.get("/v1/page"));
  });
});

test("on every route, in every format, a link reads and changes nothing outside its reach", async () => {
  const { routes } = await routesOf(app);
  const notes = { contact: "private-contact", metadata: { note: "private-note" }, creditLimits: { USD: "987654321" } };
  const [owner, rival] = [await app.counterparty(notes), await app.counterparty({ id: "private-rival" })];

  /** One of each thing that a counterparty can have. */
  async function thingsOf(party, instrument) {
    const counterpartyId = party.id;
    const [open, traded, rejected] = await app.quotes(party, 3, { instrument });
    const { trade } = await ok(party.accept(traded));
    await ok(party.post("/v1/accepts", { token: rejected.token, price: "77" }, { headers: { prefer: "wait=30" } }));
    const trades = [{ id: trade.id, version: 1 }];
    const settlement = await ok(desk.post("/v1/settlements", { counterpartyId, currency: "USD", trades }));
    const [{ bid }] = await tick(app, { owner: party, instrument, bid: side("1") });
    const others = [
      await ok(party.post("/v1/orders", TERMS)),
      await ok(party.post("/v1/requests", { instrument, quantity: "1", currency: "USD" })),
      await ok(desk.post("/v1/webhooks", { url: "https://books.invalid/", counterpartyId, types: ["order.expired"] })),
      await ok(desk.post("/v1/relays", { counterpartyId })),
      { id: party.keyId },
    ];
    return {
      quotes: [open, traded, rejected, bid],
      deals: idsOf([open, traded, rejected, bid, trade, settlement]),
      others: idsOf(others),
    };
  }
  const [own, theirs] = [await thingsOf(owner, "PRIVATE-OWN"), await thingsOf(rival, "PRIVATE-RIVAL")];
  const [linked, rivalsSide] = await issueGroup(app, [owner], [rival]);
  const holders = {
    standing: await standingHolder(app, owner, { label: "private-label" }),
    quote: await linkHolder(app, linked),
    legacy: legacyHolder(app, linked),
  };
  const neverShown = [...theirs.deals, ...theirs.others, ...own.others, rivalsSide.id, rival.id, desk.keyId];
  neverShown.push("PRIVATE-RIVAL", "private-contact", "private-note", "private-label", "987654321");
  const subjects = [
    ...neverShown.slice(0, -5),
    ...own.deals,
    linked.id,
    owner.id,
    holders.quote.link.id,
    "PRIVATE-OWN",
  ];
  const queries = [
    "",
    `counterpartyId=${rival.id}`,
    `groupId=${linked.groupId}`,
    "status=pending",
    "instrument=PRIVATEOWN",
  ];
  queries.push(`tapped=${idsOf([...own.quotes, ...theirs.quotes, rivalsSide])}`);

  const served = {};
  for (const [kind, holder] of Object.entries(holders)) {
    const outside = [...theirs.quotes, rivalsSide, ...(kind === "standing" ? [] : own.quotes)];
    const hidden = [
      ...neverShown,
      ...Object.values(holders).flatMap(({ secret }) => (secret === holder.secret ? [] : secret)),
    ];
    if (kind !== "standing") hidden.push(...own.deals, "PRIVATE-OWN");
    const reads = Object.keys(routes).filter((route) => route.startsWith("GET /v1/"));
    served[kind] = [];
    for (const route of reads) {
      const template = route.slice(4);
      const paths = template.includes("{")
        ? subjects.map((id) => template.replace(/{\w+}/, id))
        : queries.map((query) => `${template}?${query}`);
      const answers = await Promise.all(paths.map((path) => holder.get(path)));
      if (routes[route].responses[200].content["text/csv"]) {
        for (const path of paths) answers.push(await holder.get(path, { headers: { accept: "text/csv" } }));
      }
      expect(
        hidden.filter((word) => answers.some(({ text }) => text.includes(word))),
        `${route} by ${kind}`,
      ).toEqual([]);
      if (answers.some(({ status }) => status === 200)) served[kind].push(template.slice(4));
    }
    for (const quote of outside) {
      expect(await verdict(holder.accept(quote))).toBe("404 unknown_token");
      expect(await verdict(holder.post(`/v1/quotes/${quote.id}/decline`))).toBe("404 not_found");
    }
    const changes = Object.keys(routes).filter(
      (route) =>
        !/^GET|^POST \/v1\/(accepts|quotes\/{id}\/decline|trades\/{id}\/(affirm|dispute)|relays\/{id}\/accepts)/.test(
          route,
        ),
    );
    for (const [method, template] of changes.map((route) => route.split(" "))) {
      expect(await verdict(holder.call(method, template.replace(/{\w+}/, linked.id))), template).toBe("403 forbidden");
    }
  }

  expect(served.quote.sort()).toEqual(
    "counterparties/{id} page quotes quotes/{id} quotes/{id}/siblings receipt-keys".split(" "),
  );
  expect(served.legacy.sort()).toEqual(served.quote);
  expect(served.standing.sort().join(" ")).toBe(
    "accepts accepts/{quoteId} balances counterparties/{id} page prices quotes quotes/{id} receipt-keys settlements settlements/{id} trades trades/{id} trades/{id}/receipt trades/{id}/versions",
  );
  for (const [party, { quotes }] of [
    [owner, own],
    [rival, theirs],
  ]) {
    expect(await verdict(party.poll(quotes[0]))).toBe("404 not_received");
  }
});

test("a standing link's page has whole instruments, as many as fit", async () => {
  const owner = await app.counterparty();
  const quotes = ["A", "B"].flatMap((name) => Array(150).fill(termsFor(owner, { instrument: `MANY-${name}` })));
  await ok(desk.post("/v1/quotes/batch", { quotes }));
  const page = await ok((await standingHolder(app, owner)).get("/v1/page"));
  expect(page.incomplete).toBe(true);
  expect(page.offers.map(({ instrument }) => instrument)).toEqual(Array(150).fill("MANY-A"));
});

test("the books are clean", () => expectCleanBooks(app));
