import { expect, test } from "vitest";
import { Debouncer, findFaults } from "../../src/ops/alarms/rules.ts";
import { changesOf, raisedAfter } from "../../src/ops/alarms/state.ts";
import { TIMINGS } from "../../src/platform/bounds.ts";
import { instant } from "../../src/platform/time.ts";

const WORKING = { fault: null, offset: [0, 0] };
const faultsOf = (readings) => findFaults({ now: Date.now(), postgres: WORKING, redis: WORKING, ...readings }, TIMINGS);

test("an event that has waited over five minutes raises webhook_failing, though no webhook is failing", () => {
  const after = (lagSeconds) => faultsOf({ webhooks: { lagSeconds, outstanding: 1, failing: [] } }).webhook_failing;
  expect(after(300)).toBeNull();
  expect(after(360)).toMatch(/waited 6 min.*give way to accepts/);
});

test("a new edge has no verdict on the job that it found waiting, until that is taken or has waited long", () => {
  const verdicts = (untakenMs, untakenFromStart) => {
    const queue = { workers: 1, paused: false, activeJobs: 0, failedJobs: 0, backlog: [], untakenMs, untakenFromStart };
    const { no_workers, accepts_stalled } = faultsOf({ queue });
    return [no_workers, accepts_stalled];
  };
  expect(verdicts(0, true)).toEqual([undefined, undefined]);
  expect(verdicts(0, false)).toEqual([null, null]);
  expect(verdicts(10_000, true)).toEqual([expect.stringContaining("takes jobs"), expect.stringContaining("No job")]);
});

test.each([
  ["postgres_down", TIMINGS.alarmHoldMs],
  ["no_workers", TIMINGS.noWorkersHoldMs],
])("%s rises only once its fault has lasted, and a break starts the wait again", (name, holdMs) => {
  const debouncer = new Debouncer(TIMINGS);
  const at = (ms, fault = "wrong") => debouncer.judge({ [name]: fault }, ms)[name];
  expect([at(0), at(holdMs - 1), at(holdMs)]).toEqual([undefined, undefined, "wrong"]);
  expect([at(holdMs + 1, null), at(holdMs + 2)]).toEqual([null, undefined]);
});

test("a further counterparty raises its alarm anew, later the more have been named, and one that leaves sends nothing", () => {
  let recorded = [];
  function noticesAt(seconds, ...ids) {
    const now = instant(1000 * seconds);
    const raised = raisedAfter(
      recorded,
      { counterparty_failing: ids.join() || null },
      { counterparty_failing: ids },
      now,
    );
    const changes = changesOf(recorded, raised, now, TIMINGS.renoticeMs);
    recorded = changes?.raised ?? recorded;
    return changes?.notices.map(({ state, detail, since }) => `${state} ${detail} ${Date.parse(since) / 1000}`) ?? [];
  }
  expect(noticesAt(0, "a")).toEqual(["raised a 0"]);
  expect(noticesAt(59, "b", "a")).toEqual([]);
  expect(noticesAt(60, "b", "a")).toEqual(["raised b,a 60"]);
  expect(noticesAt(179, "c", "b", "a")).toEqual([]);
  expect(noticesAt(180, "c", "b", "a")).toEqual(["raised c,b,a 180"]);
  expect(noticesAt(1000, "a")).toEqual([]);
  expect(noticesAt(1001, "b", "a")).toEqual(["raised b,a 1001"]);
  expect(noticesAt(1002)).toEqual(["cleared b,a 1001"]);
});
