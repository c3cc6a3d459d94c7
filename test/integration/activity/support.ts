import { ok } from "../../support/caller.ts";
import { verdict } from "../../support/helpers.ts";

/** Activity is at most 15 s behind. This leaves as long again for a machine that stalls. */
export const BEHIND = { timeout: 30_000, interval: 200 };

export const activityOf = (app, { id }) => ok(app.ops.get(`/v1/counterparties/${id}/activity`));

/** As {code: count}. */
export const refusalsOf = async (app, owner) =>
  Object.fromEntries((await activityOf(app, owner)).refused.map(({ code, count }) => [code, count]));

/** Revokes a key or a link, and waits until every edge knows. That takes one refused call on each. */
export async function revoke(app, holder, path = `/v1/keys/${holder.keyId}`) {
  await ok(app.desk.delete(path));
  for (const edge of app.edges) while ((await verdict(holder.get("/v1/quotes", { edge }))) !== "401 unauthorized");
}
