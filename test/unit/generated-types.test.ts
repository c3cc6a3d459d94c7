import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { clientTypes, TYPES_FILE } from "../../scripts/client-types.ts";

test("the client's types are those of the OpenAPI document", async () => {
  const advice = "src/client/generated.ts is stale: run `npm run generate`, and commit it";
  expect(readFileSync(TYPES_FILE, "utf8"), advice).toBe(await clientTypes());
});
