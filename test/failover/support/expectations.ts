import { expect } from "vitest";
import { termsFor } from "../../support/deployment.ts";
import { verdict } from "../../support/helpers.ts";

/** The promised time from a promotion until trading goes on. */
export const TEN_SECONDS = { timeout: 10_000, interval: 100 };

/** Undefined while that alarm is not raised. */
export async function alarm(app, name, edge) {
  return (await app.ops.get("/v1/alarms", { edge })).body.data.find((raised) => raised.name === name);
}

/** Each try is short, so that one that is stuck on the old server does not use up the time. */
export async function expectTrading(app, owner) {
  async function trade() {
    const signal = AbortSignal.timeout(2000);
    const { body: quote } = await app.desk.post("/v1/quotes", termsFor(owner), { signal });
    return quote.token && (await owner.accept(quote, { signal })).body.status;
  }
  await expect.poll(trade, TEN_SECONDS).toBe("accepted");
}

export function expectNeverRewound(app) {
  for (const edge of app.edges) expect(edge.output).not.toContain("books_rewound");
}

/** The alarm names the command, and no kind of call is served. */
export async function expectRefused(app, owner, quote, edge) {
  await expect.poll(() => alarm(app, "books_rewound", edge)).toBeDefined();
  expect((await alarm(app, "books_rewound", edge)).action).toContain("`firmquote restored`");
  expect(await alarm(app, "postgres_down", edge)).toBeUndefined();
  const calls = [
    owner.accept(quote, { edge, wait: 1 }),
    owner.poll(quote, { edge }),
    owner.get("/v1/trades", { edge }),
    app.desk.post("/v1/quotes", termsFor(owner), { edge }),
    app.desk.post(`/v1/quotes/${quote.id}/cancel`, undefined, { edge }),
  ];
  expect(await Promise.all(calls.map(verdict))).toEqual(calls.map(() => "503 unavailable"));
  expect((await app.ops.get("/readyz", { edge })).status).toBe(503);
}

export const stopAll = (app) => Promise.all([...app.edges, ...app.workers].map((running) => running.kill()));

export const startAll = (app, env) => Promise.all([app.startEdge(env), app.startWorker(env)]);
