// Anyone who has seen a relay's URL can call it, so a delivery takes no room of its counterparty's before it is checked.
import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, outcomeOf, verdict } from "../../support/helpers.ts";
import { BOUNDS, untilArrived } from "./support.ts";

const app = await deployForFile();

test("unsigned uploads that hang at a relay's URL leave its counterparty's accepts alone", async () => {
  const owner = await app.counterparty();
  const path = `/v1/relays/${(await ok(app.desk.post("/v1/relays", { counterpartyId: owner.id }))).id}/accepts`;
  // This also has the edge load the relay.
  expect(await verdict(app.caller(null).post(path, {}))).toBe("401 unauthorized");

  const uploads = Array.from({ length: BOUNDS.batches }, () => {
    const upload = request(app.url + path, { method: "POST", agent: false, headers: { "content-length": 2 ** 21 } });
    onTestFinished(() => void upload.destroy());
    return { written: new Promise((done) => upload.on("error", () => {}).write("{", done)) };
  });
  await untilArrived(app.edges[0], uploads);

  expect(await outcomeOf(owner.accept(await app.quote(owner)))).toBe("accepted");
  // That lane is full. A relay gets 503 where others get 429, on which some services shut an endpoint.
  const { status, headers } = await app.caller(null).post(path, {});
  expect([status, headers["retry-after"]]).toEqual([503, undefined]);
});
