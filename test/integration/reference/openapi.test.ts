import { gunzipSync } from "node:zlib";
import { Validator } from "@seriousme/openapi-schema-validator";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deploy } from "../../support/shared.ts";
import { startHttpProxy } from "../client/http-proxy.ts";
import { checkerOf } from "./checker.ts";
import { tour } from "./tour.ts";

let deployment, proxy, receiver, document, checker;
const exchanges = [];

beforeAll(async () => {
  deployment = await deploy();
  [proxy, receiver] = await Promise.all([startHttpProxy(deployment.url), startHttpProxy()]);
  receiver.handle = ({ reply }) => reply({ status: 204 });
  proxy.handle = async (exchange) => {
    const answer = await exchange.forward();
    exchanges.push({ ...exchange, answer });
    exchange.reply(answer);
  };
  document = await ok(deployment.caller().get("/openapi.json"));
  checker = checkerOf(document);

  await tour(proxy.url, deployment.desk.secret, receiver.url);
  const edge = proxy;
  for (const path of ["/healthz", "/readyz", "/metrics"]) await deployment.ops.get(path, { edge });
  const partner = await deployment.counterparty();
  await deployment.killWorkers();
  await partner.accept(await deployment.quote(partner), { wait: 0, edge });
});
afterAll(() => Promise.all([proxy.close(), receiver.close(), deployment.close()]));

test("the document is valid OpenAPI 3.1, and each operation is under a described tag", async () => {
  const validator = new Validator();
  expect(await validator.validate(document)).toEqual({ valid: true });
  expect(validator.version).toBe("3.1");
  expect(new Set(checker.operations.flatMap(({ tags }) => tags))).toEqual(new Set(document.tags.map((t) => t.name)));
});

test("the client library covers every operation", () => {
  const succeeded = exchanges.filter(({ answer }) => answer.status < 300).map(checker.operationOf);
  expect(checker.operations.filter((it) => !succeeded.includes(it)).map((it) => it.operationId)).toEqual([]);
});

test("every real answer is as the document says, and so is every request that succeeded", () => {
  const faults = exchanges.flatMap(({ method, path, text, answer: { status, headers, body } }) => {
    const { operationId, responses, requestBody } = checker.operationOf({ method, path });
    const type = headers["content-type"].split(";")[0];
    const schema = responses[status]?.content[type]?.schema;
    const found = schema
      ? checker.faultsOf(
          schema,
          type.includes("json") ? JSON.parse(headers["content-encoding"] ? gunzipSync(body) : body) : String(body),
        )
      : [`${type} is not documented`];
    // A batch succeeds with bad items in it.
    if (status < 300 && requestBody && operationId !== "acceptBatch") {
      found.push(...checker.faultsOf(requestBody.content["application/json"].schema, JSON.parse(text)));
    }
    return found.map((fault) => `${operationId} ${status}: ${fault}`);
  });
  expect(faults).toEqual([]);
  const statuses = exchanges.map(({ answer }) => answer.status);
  expect(statuses).toEqual(expect.arrayContaining([200, 201, 202, 400, 401, 403, 404, 409, 422]));
});

test("the check finds a field that is missing, wrong or not documented", () => {
  const { body } = exchanges.find(({ path, answer }) => path === "/v1/accepts" && answer.status === 200).answer;
  const outcome = JSON.parse(body);
  for (const change of [{ id: undefined }, { price: 1 }, { extra: true }]) {
    const changed = { ...outcome, trade: { ...outcome.trade, ...change } };
    expect(checker.faultsOf({ $ref: "#/components/schemas/Outcome" }, changed)).not.toEqual([]);
  }
});

test("every example fits its schema, and every body that is required has one", () => {
  const examples = [];
  JSON.stringify(document, (_, node) => {
    if (node?.example !== undefined) examples.push([node, node.example]);
    if (node?.schema && node.examples)
      examples.push(...Object.values(node.examples).map((e) => [node.schema, e.value]));
    return node;
  });
  expect(examples.length).toBeGreaterThan(100);
  const distinct = new Map(examples.map((pair) => [JSON.stringify(pair), pair])).values();
  expect([...distinct].filter(([schema, example]) => checker.faultsOf(schema, example).length > 0)).toEqual([]);

  const hasExample = (schema) =>
    schema.$ref
      ? hasExample(document.components.schemas[schema.$ref.split("/").at(-1)])
      : "example" in schema ||
        "enum" in schema ||
        [schema.items, schema.allOf, Object.values(schema.properties ?? {})].flat().some((s) => s && hasExample(s));
  const bare = checker.operations.filter(
    ({ requestBody }) => requestBody?.required && !hasExample(requestBody.content["application/json"].schema),
  );
  expect(bare.map((it) => it.operationId)).toEqual([]);
});
