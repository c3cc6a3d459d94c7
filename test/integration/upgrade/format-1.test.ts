// What 0.1.0 stored.
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { byDev, byMigrate, describeUpgrade } from "./upgraded.ts";

for (const open of [byMigrate, byDev]) {
  describeUpgrade(1, open, ({ old, as }) => ({
    beforeWorker() {
      test("gives a key that was stored from a doubled header its order, when it comes singly", async () => {
        const { id, terms } = old.doubled;
        expect(await ok(as(old.keys.acme).post("/v1/orders", terms, { key: "twice" }))).toMatchObject({ id });
      });

      test("shows who made its trades' versions, and lets its desk key do all that it could", async () => {
        const desk = as(old.credentials.desk);
        expect((await ok(desk.get("/v1/me"))).scopes).toEqual(["quote", "links", "trades", "admin"]);
        const changed = (await ok(desk.get("/v1/trades"))).data.filter(({ version }) => version > 1);
        expect(changed).not.toEqual([]);
        for (const { id, version } of changed) {
          const { data } = await ok(desk.get(`/v1/trades/${id}/versions`));
          expect(data).toMatchObject(Array(version).fill({ settlementId: null, actor: expect.any(String) }));
        }
      });
    },
  }));
}
