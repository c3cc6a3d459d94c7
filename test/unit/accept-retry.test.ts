import { expect, test } from "vitest";
import { retryDelayMs } from "../../src/arrival/accepts/retry.ts";
import { WAITS } from "../../src/platform/bounds.ts";

test.each([
  ["earlier_arrival", [5, 5, 200, 1000]],
  ["lock", [20, 20, 200, 1000]],
  ["failure", [1000, 1000, 1000, WAITS.maxRetryMs]],
])("after %s, the backoff grows with the accept's age, between a floor and a ceiling", (obstruction, delays) => {
  // An age is negative when a clock has gone back.
  expect([-60_000, 0, 2000, 3_600_000].map((ageMs) => retryDelayMs(obstruction, ageMs))).toEqual(delays);
});
