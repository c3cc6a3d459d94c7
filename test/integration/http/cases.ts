import { randomUUID } from "node:crypto";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import { linkHolder, placeOrder, standingHolder } from "../../support/helpers.ts";
import { nextAsOf, twoWay } from "../prices/support.ts";

/** The app's own list of routes, by method and path, each with its OpenAPI operation. */
export async function routesOf(app) {
  const document = await ok(app.caller().get("/openapi.json"));
  const routes = Object.entries(document.paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
  );
  return { document, routes: Object.fromEntries(routes) };
}

/**
 * For each route: who may call it, what it makes of an Idempotency-Key, and `prepare`, which gives a valid request on a
 * new subject as `{id, body}`. `desk:admin` is a desk key with that scope, and `|` parts scopes of which any will do. They are written by hand, so that they are a second opinion on the declarations.
 */
export async function casesFor(app) {
  const { desk } = app;
  const owner = await app.newKey((await app.counterparty()).id, ["manage"]);
  const reason = "Agreed";
  const allocations = [{ account: "fund-a", quantity: "10" }];

  const quote = () => app.quote(owner);
  const linked = await quote();
  const trade = () => app.trade(owner);
  const byDesk = { ...TERMS, counterpartyId: owner.id, reason };
  const unconfirmed = () => ok(desk.post("/v1/trades", byDesk));
  const order = () => placeOrder(owner);
  const asked = { instrument: "EUR/USD", quantity: "10", currency: "USD" };
  const request = () => ok(owner.post("/v1/requests", asked));
  const newKey = { role: "counterparty", counterpartyId: owner.id };
  const key = () => ok(desk.post("/v1/keys", newKey));
  const newSettlement = async () => ({
    counterpartyId: owner.id,
    currency: "USD",
    trades: [await trade(), await trade()].map(({ id, version }) => ({ id, version })),
    reference: "WIRE-1",
  });
  const link = async () => (await standingHolder(app, owner)).link;
  const relay = () => ok(desk.post("/v1/relays", { counterpartyId: owner.id }));
  // Nothing is ever sent to it: no order expires here.
  const hook = { url: "https://books.invalid/hook", counterpartyId: owner.id, types: ["order.expired"] };
  const webhook = () => ok(desk.post("/v1/webhooks", hook));
  const name = async () => ({ id: `n${randomUUID()}` });
  const newHalt = async () => {
    const { symbol } = await ok(desk.put(`/v1/instruments/${(await name()).id}`, {}));
    return { instrument: symbol, reason };
  };
  const accept = async () => ({ token: (await quote()).token, reference: "PO-1", metadata: { book: "fx" } });
  const on = (subject, body) => async () => ({ id: (await subject()).id, body });
  const sending = (body) => async () => ({ body: await (typeof body === "function" ? body() : body) });

  const read = (roles, prepare = async () => ({})) => {
    const pairs = roles.split(" ").map((role) => role.split(":"));
    return { roles: pairs.map(([role]) => role), scopes: Object.fromEntries(pairs), prepare };
  };
  const change = (roles, keyIs, prepare) => ({ ...read(roles, prepare), keyIs });
  const all = "desk ops counterparty";
  const [managers, inspectors] = ["desk:admin counterparty:manage", "desk ops counterparty:manage"];

  const cases = {
    "POST /v1/accepts": change("counterparty link standing", "ignored", sending(accept)),
    "POST /v1/accepts/batch": change(
      "counterparty standing",
      "ignored",
      sending(async () => ({ accepts: [await accept(), await accept()] })),
    ),
    "GET /v1/accepts": read(`${all} standing`),
    "GET /v1/accepts/{quoteId}": read(`${all} link standing`, async () => ({ id: (await trade()).quoteId })),

    "POST /v1/quotes": change("desk:quote", "required", sending(termsFor(owner))),
    "POST /v1/quotes/batch": change("desk:quote", "required", sending({ quotes: [termsFor(owner), termsFor(owner)] })),
    "POST /v1/quotes/cancel": change(
      "desk:quote",
      "required",
      sending(async () => {
        const { id: instrument } = await name();
        await app.quotes(owner, 2, { instrument });
        return { instrument };
      }),
    ),
    "POST /v1/quotes/{id}/cancel": change("desk:quote", "honoured", on(quote)),
    "POST /v1/quotes/{id}/replace": change("desk:quote", "required", on(quote, { price: "2", ttlSeconds: 3600 })),
    "POST /v1/quotes/replace": change(
      "desk:quote",
      "required",
      sending(async () => ({ replacements: [{ id: (await quote()).id, price: "2", ttlSeconds: 3600 }] })),
    ),
    "POST /v1/quotes/{id}/decline": change("counterparty link standing", "honoured", on(quote, { reason })),
    "GET /v1/quotes/{id}/siblings": read(
      "link",
      on(() => linked),
    ),
    "POST /v1/quotes/{id}/link": change("desk:links", "honoured", on(quote)),
    "GET /v1/quotes": read(`${all} link standing`),
    "GET /v1/quotes/{id}": read(`${all} link standing`, on(quote)),

    "POST /v1/prices": change(
      "desk:quote",
      "ignored",
      sending(async () => ({
        asOf: nextAsOf(),
        ttlSeconds: 3600,
        prices: [twoWay(owner, 10, { instrument: (await name()).id })],
      })),
    ),
    "GET /v1/prices": read(`${all} standing`),
    "GET /v1/prices/stopped": read("desk ops"),

    "POST /v1/links": change("desk:links", "required", sending({ counterpartyId: owner.id, label: "Yard" })),
    "DELETE /v1/links/{id}": change("desk:links|admin", "honoured", on(link)),
    "DELETE /v1/quotes/{id}/link": change(
      "desk:links|admin",
      "honoured",
      on(async () => ({ id: (await linkHolder(app, await quote())).link.quoteId })),
    ),
    "GET /v1/links": read("desk ops"),
    "GET /v1/links/{id}": read("desk ops", on(link)),
    "GET /v1/page": read("link standing"),

    "POST /v1/requests": change("counterparty", "required", sending(asked)),
    "POST /v1/requests/{id}/decline": change("desk:quote", "honoured", on(request, { reason })),
    "POST /v1/requests/{id}/cancel": change("counterparty", "honoured", on(request, { reason })),
    "GET /v1/requests": read(all),
    "GET /v1/requests/{id}": read(all, on(request)),

    "POST /v1/halts": change("desk:quote", "required", sending(newHalt)),
    "POST /v1/halts/{id}/lift": change(
      "desk:admin",
      "honoured",
      on(async () => ok(desk.post("/v1/halts", await newHalt()))),
    ),
    "GET /v1/halts": read(all),
    "GET /v1/withdrawals": read("desk ops"),

    "POST /v1/trades": change("desk:trades", "required", sending(byDesk)),
    "POST /v1/trades/{id}/affirm": change("counterparty link standing", "honoured", on(unconfirmed, { version: 1 })),
    "POST /v1/trades/{id}/dispute": change(
      "counterparty link standing",
      "honoured",
      on(unconfirmed, { version: 1, reason }),
    ),
    "GET /v1/trades/{id}/receipt": read(`${all} link standing`, on(trade)),
    "GET /v1/receipt-keys": read(`stranger ${all} link standing`),
    "POST /v1/trades/{id}/amend": change(
      "desk:trades",
      "required",
      on(trade, { version: 1, price: "2", allocations, reason }),
    ),
    "POST /v1/trades/{id}/allocate": change("desk:trades", "required", on(trade, { version: 1, allocations })),
    "POST /v1/trades/{id}/cancel": change("desk:trades", "honoured", on(trade, { reason, version: 1 })),
    "POST /v1/trades/{id}/settle": change("desk:trades", "honoured", on(trade)),
    "GET /v1/trades": read(`${all} standing`),
    "GET /v1/trades/{id}": read(`${all} link standing`, on(trade)),
    "GET /v1/trades/{id}/versions": read(`${all} link standing`, on(trade)),

    "GET /v1/balances": read(`${all} standing`),
    "POST /v1/settlements": change("desk:trades", "required", sending(newSettlement)),
    "GET /v1/settlements": read(`${all} standing`),
    "GET /v1/settlements/{id}": read(
      `${all} standing`,
      on(async () => ok(desk.post("/v1/settlements", await newSettlement()))),
    ),

    "POST /v1/orders": change("counterparty", "required", sending({ ...TERMS, metadata: { book: "fx" } })),
    "POST /v1/orders/{id}/match": change("desk:quote", "required", on(order, { price: "0.5" })),
    "POST /v1/orders/{id}/decline": change("desk:quote", "honoured", on(order)),
    "POST /v1/orders/{id}/cancel": change("counterparty", "honoured", on(order)),
    "GET /v1/orders": read(all),
    "GET /v1/orders/{id}": read(all, on(order)),

    "PUT /v1/counterparties/{id}": change(
      "desk:admin",
      "required",
      on(name, { name: "Acme", creditLimits: { USD: "5" } }),
    ),
    "GET /v1/counterparties": read(all),
    "GET /v1/counterparties/{id}": read(
      `${all} link standing`,
      on(() => owner),
    ),
    "GET /v1/counterparties/{id}/activity": read(
      all,
      on(() => owner),
    ),
    "GET /v1/activity": read("desk ops"),
    "GET /v1/me": read(all),
    "PUT /v1/instruments/{symbol}": change("desk:admin", "required", on(name, { positionLimit: "5" })),
    "POST /v1/instruments/{symbol}/adjustments": change("desk:admin", "required", on(name, { quantity: "-5", reason })),
    "GET /v1/instruments": read("desk ops"),
    "GET /v1/instruments/{symbol}": read("desk ops", on(name)),

    "POST /v1/keys": change(managers, "required", sending(newKey)),
    "DELETE /v1/keys/{id}": change(managers, "honoured", on(key)),
    "GET /v1/keys": read(inspectors),
    "GET /v1/keys/{id}": read(inspectors, on(key)),

    "POST /v1/relays": change("desk:admin", "required", sending({ counterpartyId: owner.id })),
    "PUT /v1/relays/{id}": change("desk:admin", "required", on(relay, {})),
    "DELETE /v1/relays/{id}": change("desk:admin", "honoured", on(relay)),
    "POST /v1/relays/{id}/accepts": change("counterparty", "ignored", async () => ({
      id: (await relay()).id,
      body: { type: "quote.accepted", data: { token: (await quote()).token } },
    })),
    "GET /v1/relays": read("desk ops"),
    "GET /v1/relays/{id}": read("desk ops", on(relay)),

    "POST /v1/webhooks": change(managers, "required", sending(hook)),
    "DELETE /v1/webhooks/{id}": change(managers, "honoured", on(webhook)),
    "POST /v1/webhooks/{id}/retry": change(
      managers,
      "honoured",
      on(async () => {
        const disabled = await webhook();
        await app.sql("update webhooks set disabled_at = now() where id = $1", disabled.id);
        return disabled;
      }),
    ),
    "GET /v1/webhooks": read(inspectors),
    "GET /v1/webhooks/{id}": read(inspectors, on(webhook)),
    "GET /v1/webhooks/{id}/deliveries": read(inspectors, on(webhook)),

    "GET /v1/events": read(all),
    "GET /v1/alarms": read("desk ops"),
    "GET /metrics": read("ops"),
    "GET /healthz": read(`stranger ${all} link standing`),
    "GET /readyz": read(`stranger ${all} link standing`),
  };

  const callers = {
    desk,
    ops: app.ops,
    counterparty: owner,
    link: await linkHolder(app, linked),
    standing: await standingHolder(app, owner),
    stranger: app.caller(),
  };

  /** Sends a request that `prepare` gave, by default as the route's first role. */
  function send(route, { id, body, query = "" }, { caller = callers[cases[route].roles[0]], ...options } = {}) {
    const [method, path] = route.split(" ");
    const headers = { ...(method === "POST" && path.includes("accepts") && { prefer: "wait=30" }), ...options.headers };
    return caller.call(method, path.replace(/{\w+}/, () => id) + query, body, { ...options, headers });
  }

  return { cases, callers, send };
}
