import { expect, test } from "vitest";
import { ROOT, typecheck } from "../docs/project.ts";

test("the client's types are those of the server's schemas", async () => {
  expect(await typecheck(ROOT, "--project", "test/client")).toBe("");
});
