import { expect } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { verdict } from "../../support/helpers.ts";

/** Issues a group. Each member is an owner, and the terms that differ from the usual. */
export async function issueGroup(app, ...members) {
  const quotes = members.map(([owner, terms]) => termsFor(owner, terms));
  return (await ok(app.desk.post("/v1/quotes/batch", { quotes, exclusive: true }))).quotes;
}

export const twoWay = (app, owner, terms) =>
  issueGroup(app, [owner, { side: "buy", ...terms }], [owner, { side: "sell", ...terms }]);

export const acceptStating = (owner, { token }, terms) =>
  owner.post("/v1/accepts", { token, ...terms }, { headers: { prefer: "wait=30" } });

/** For a paused queue. */
export const queue = async (owner, quote, options) =>
  expect(await verdict(owner.accept(quote, { wait: 0, ...options }))).toBe("202");

export const replace = (app, { id }, terms) => app.desk.post(`/v1/quotes/${id}/replace`, { ttlSeconds: 600, ...terms });

export const creditOf = async (owner) => (await ok(owner.get("/v1/me"))).counterparty;
