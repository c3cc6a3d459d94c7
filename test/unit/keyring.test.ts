import { expect, test } from "vitest";
import { forgetOldKeys } from "../../src/access/keyring.ts";

const key = (name, counterpartyId, ending) => ({
  name,
  revision: 1,
  entry: { holder: { counterpartyId }, expiresAt: null, isRevoked: false, ...ending },
});

test("an edge forgets all but a counterparty's latest 100 ended keys, and never a key that works", () => {
  const bounded = forgetOldKeys();
  const removedBy = (changes) => bounded(changes).flatMap(({ name, entry }) => (entry ? [] : name));
  const first = [
    key("lasting", "acme"),
    key("expiring", "acme", { expiresAt: Date.now() + 3_600_000 }),
    key("another's", "other", { isRevoked: true }),
    key("expired", "acme", { expiresAt: 1 }),
    ...Array.from({ length: 99 }, (_, i) => key(`revoked ${i}`, "acme", { isRevoked: true })),
  ];
  expect(removedBy(first)).toEqual([]);
  expect(removedBy(["a", "b"].map((name) => key(name, "acme", { isRevoked: true })))).toEqual(["expired", "revoked 0"]);
});
