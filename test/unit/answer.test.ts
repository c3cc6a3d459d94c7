import { expect, test } from "vitest";
import { answerFor } from "../../src/arrival/accepts/answer.ts";

const OUTCOME = { body: '{"status":"accepted"}' };

test.each([
  // The result, whether it is saved, what Redis said, whether Postgres answered, and the answer.
  [OUTCOME, undefined, "new", false, "decided"],
  [OUTCOME, "safe", "waiting", true, "decided"],
  [OUTCOME, undefined, "unavailable", true, "decided"],
  [OUTCOME, undefined, "backlog_full", true, "decided"],
  [{ body: null }, "safe", "new", true, "not_found"],

  [undefined, "safe", "new", false, "pending"],
  [undefined, "safe", "absent", true, "pending"],
  [undefined, "safe", "unavailable", true, "pending"],
  [undefined, "safe", "backlog_full", true, "pending"],
  [undefined, "no_quote", "new", true, "not_found"],

  // A record that could be lost with Redis is no promise.
  [undefined, undefined, "new", true, "unavailable"],
  [undefined, undefined, "attempt_added", false, "unavailable"],
  [undefined, undefined, "waiting", true, "unavailable"],

  [undefined, undefined, "backlog_full", true, "backlog_full"],
  [undefined, undefined, "memory_full", true, "unavailable"],

  // Only both stores together can say that nothing was received.
  [undefined, undefined, "absent", true, "not_found"],
  [undefined, undefined, "absent", false, "unavailable"],
  [undefined, undefined, "unavailable", true, "unavailable"],
  [undefined, undefined, "internal_error", true, "unavailable"],
])("result %j, saved %s, Redis %s, Postgres answered %s: %s", (result, saved, status, postgresAnswered, kind) => {
  const rest = { decided: { outcome: OUTCOME.body }, pending: { quoteId: "quote" } }[kind];
  expect(answerFor("quote", { result, saved, status, postgresAnswered })).toEqual({ kind, ...rest });
});
