import { expect, test } from "vitest";
import { BOUNDS, TIMINGS, WAITS } from "../../src/platform/bounds.ts";

// Other tests start their processes with short timings. These hold the ones that users get.

test("the timings that the docs promise", () => {
  expect(TIMINGS).toMatchObject({
    shutdownMs: 8000,
    abandonedMs: 4000,
    relayWaitMs: 4000,
    webhookTimeoutMs: 15_000,
    feedRestMs: 1000,
    alarmHoldMs: 5000,
    noWorkersHoldMs: 8000,
    stalledMs: 10_000,
  });
});

test("a call past its bound is refused within a second, and the bounds leave room for what the docs promise", () => {
  expect(WAITS.refusalMs).toBeLessThan(1000);
  expect(BOUNDS.unstamped).toBeGreaterThanOrEqual(Math.max(1000 * BOUNDS.singleAccept, 4 * BOUNDS.batch));
});

test("a store that hangs raises its alarm within half a minute", () => {
  const { alarmProbeMs, alarmRestMs, alarmHoldMs } = TIMINGS;
  expect(alarmHoldMs + 2 * (alarmProbeMs + alarmRestMs)).toBeLessThan(30_000);
});
