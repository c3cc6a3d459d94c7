import { describe, expect, test } from "vitest";
import { Headroom } from "../../src/api/http/headroom.ts";
import { PARTIES, Scheduler } from "../../src/api/http/scheduler.ts";
import { BOUNDS, CONNECTIONS } from "../../src/platform/bounds.ts";

const TOO_MANY = expect.objectContaining({ code: "too_many_requests" });
const batchesOf = (scheduler, party, count) =>
  Array.from({ length: count }, () => scheduler.admit(party, "accepts", BOUNDS.batch));

describe("the scheduler", () => {
  const perLane = BOUNDS.unstamped / BOUNDS.batch;

  test("frees a full lane once its accepts are stamped, though they are not answered", async () => {
    const scheduler = new Scheduler();
    const tickets = batchesOf(scheduler, "a", perLane);
    expect(() => batchesOf(scheduler, "a", 1)).toThrow(TOO_MANY);
    await Promise.all(tickets.map((ticket) => ticket.turn(async () => {})));
    expect(batchesOf(scheduler, "a", perLane)).toHaveLength(perLane);
  });

  test("leaves the desk its connections, however many links are reading", async () => {
    const scheduler = new Scheduler();
    let finish;
    const slow = new Promise((resolve) => {
      finish = resolve;
    });
    const running = [];
    const read = (party, turn) => scheduler.admit(party, "reads", 1)[turn](() => running.push(turn) && slow);
    const links = Array.from({ length: 300 }, (_, i) => read(`yard-${i}`, "linkTurn"));
    const desk = Array.from({ length: CONNECTIONS.lanes.desk }, () => read(PARTIES.desk, "turn"));
    expect(running).toEqual([...Array(CONNECTIONS.pages).fill("linkTurn"), ...desk.map(() => "turn")]);
    finish();
    await Promise.all([...links, ...desk]);
  });

  test("gives a newcomer its share of a full edge, and those who fill it no more", () => {
    const scheduler = new Scheduler();
    const parties = BOUNDS.unstampedInAll / BOUNDS.unstamped;
    for (let i = 0; i < parties; i++) batchesOf(scheduler, `busy-${i}`, perLane);
    const share = Math.floor(BOUNDS.unstampedInAll / (parties + 1) / BOUNDS.batch);
    batchesOf(scheduler, "newcomer", share);
    expect(() => batchesOf(scheduler, "newcomer", 1)).toThrow(TOO_MANY);
    expect(() => scheduler.admit("busy-0", "accepts", BOUNDS.singleAccept)).toThrow(TOO_MANY);
  });
});

describe("headroom", () => {
  function afterBusyLoop(...quietParties) {
    const headroom = new Headroom();
    for (const end = performance.now() + 20; performance.now() < end; );
    for (const party of quietParties) headroom.noteQuietCall(party);
    return headroom;
  }

  test("has a full lane rest after a busy loop, for no longer than it allows, while another party is quiet", () => {
    expect(afterBusyLoop("quiet").restMsFor("flood", 5)).toBe(5);
  });

  test("costs a party nothing when nobody else is calling", () => {
    expect(afterBusyLoop().restMsFor("flood", 5)).toBe(0);
    expect(afterBusyLoop("flood").restMsFor("flood", 5)).toBe(0);
  });
});
