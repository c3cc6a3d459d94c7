import { expect, test } from "vitest";
import { TIMINGS } from "../../src/platform/bounds.ts";

// Other tests start their processes with short timings. These hold the ones that users get.

test("the timings that the docs promise", () => {
  expect(TIMINGS).toMatchObject({
    shutdownMs: 8000,
    abandonedMs: 4000,
    overdueMs: 5000,
    relayWaitMs: 4000,
    webhookTimeoutMs: 15_000,
    feedRestMs: 1000,
    alarmHoldMs: 5000,
    noWorkersHoldMs: 8000,
    stalledMs: 10_000,
  });
});

test("a statement outwaits a frozen holder of its lock, and the sweep comes before the alarm", () => {
  expect(TIMINGS.statementMs).toBeGreaterThan(TIMINGS.abandonedMs);
  expect(TIMINGS.stalledMs).toBeGreaterThan(TIMINGS.overdueMs);
});

test("a store that hangs raises its alarm within half a minute", () => {
  const { alarmProbeMs, alarmRestMs, alarmHoldMs } = TIMINGS;
  expect(alarmHoldMs + 2 * (alarmProbeMs + alarmRestMs)).toBeLessThan(30_000);
});
