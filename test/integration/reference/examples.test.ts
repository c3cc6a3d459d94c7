// Every example of a request in the OpenAPI document is sent as it stands. Only its ids, tokens and `asOf` are made real.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, linkHolder } from "../../support/helpers.ts";
import { routesOf } from "../http/cases.ts";

const app = await deployForFile();
const { routes } = await routesOf(app);
const callers = { desk: app.desk, ops: app.ops };

const EXAMPLE_TOKEN = /fqt_[\w-]+/;
const EXAMPLE_ID = /[\da-f]{8}-[\da-f-]{27}/;

/** What a path's id names, by the path's first word. Each is made by an example too. */
const SUBJECTS = {
  accepts: async () => ({ id: (await run("POST /v1/accepts")).quoteId }),
  trades: async () => (await run("POST /v1/accepts")).trade,
};
const subjectIn = (list) => SUBJECTS[list]?.() ?? run(`POST /v1/${list}`);
/** An accept's trade is agreed, and so cannot be disputed. */
const subjectOf = (path) => (path.endsWith("/dispute") ? run("POST /v1/trades") : subjectIn(path.split("/")[2]));

/** Gives the call that a route's examples make. */
async function exampleOf(route) {
  const [method, template] = route.split(" ");
  const { description = "", parameters = [], requestBody } = routes[route];
  const examplesIn = (place) =>
    parameters.flatMap(({ name, schema, in: at }) => (at === place && schema.example ? [[name, schema.example]] : []));
  const list = template.split("/")[2];
  const subject = template.includes("{") && examplesIn("path").length === 0 && (await subjectOf(template));
  const path = template.replace(/{\w+}/, () => subject.id ?? encodeURIComponent(examplesIn("path")[0][1]));

  let body = JSON.stringify(requestBody?.content["application/json"].examples.least.value);
  body = body?.replace(/(?<="asOf":")[^"]+/, new Date().toISOString());
  if (EXAMPLE_TOKEN.test(body)) body = body.replace(EXAMPLE_TOKEN, (await subjectIn("quotes")).token);
  else if (EXAMPLE_ID.test(body)) {
    body = body.replace(EXAMPLE_ID, (await subjectIn(list === "settlements" ? "trades" : list)).id);
  }
  const role = /For: (\w+)/.exec(description)?.[1] ?? "counterparty";
  const caller = role === "link" ? await linkHolder(app, subject || (await subjectIn("quotes"))) : callers[role];
  return (query = examplesIn("query"), headers = path.includes("accepts") ? { prefer: "wait=30" } : {}) =>
    caller.call(method, `${path}?${new URLSearchParams(query)}`, body, { headers });
}

const run = async (route) => ok((await exampleOf(route))());

/** A halt would refuse the examples that follow it, and a webhook would be sent trades, even those still on their way to the feed. */
async function tidyUp() {
  for (const { id } of (await ok(app.desk.get("/v1/halts"))).data) await ok(app.desk.post(`/v1/halts/${id}/lift`));
  for (const { id } of (await ok(app.desk.get("/v1/webhooks"))).data) await ok(app.desk.delete(`/v1/webhooks/${id}`));
  while (await app.count("unsequenced_events")) await sleep(5);
}

const FIRST = ["PUT /v1/counterparties/{id}", "PUT /v1/instruments/{symbol}"];

test("the examples create a counterparty and an instrument, and name the version", async () => {
  for (const route of FIRST) {
    expect(routes[route].requestBody.content["application/json"].examples.least.value.version).toBe(0);
    await run(route);
  }
  callers.counterparty = await app.newKey("acme");
});

test.for(Object.keys(routes).filter((route) => !FIRST.includes(route)))(
  "the example of %s succeeds, and a read documents what a wrong query or format gets",
  async (route, context) => {
    context.onTestFinished(tidyUp);
    const send = await exampleOf(route);
    const { status, body, text } = await send();
    expect(status, text).toBeLessThan(300);
    expect(body?.results?.filter(({ status }) => status === "error") ?? []).toEqual([]);
    if (!route.startsWith("GET /v1/")) return;
    const refusals = [await send({ unknown: "1" }), await send([], { accept: "application/xml" })];
    expect(refusals.map(({ status }) => status)).toEqual([400, 406]);
    for (const { status, body } of refusals) expect(routes[route].responses[status]?.description).toContain(body.code);
  },
);

test("the feed's stream, and how to go on with one, are documented", () => {
  const { parameters, responses } = routes["GET /v1/events"];
  expect(Object.keys(responses[200].content)).toEqual(["application/json", "text/csv", "text/event-stream"]);
  expect(parameters).toContainEqual(expect.objectContaining({ in: "header", name: "Last-Event-ID" }));
});
