import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Connection } from "../../src/client/connection.ts";

const MARK = { "firmquote-api": "1" };

// This machine's clock is 20 s fast, and a long poll is held for all of its 25 s.
const FAST_MS = 20_000;
let connection, sendsDate;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: 1_900_000_000_000 });
  vi.stubGlobal("fetch", async (_, { headers }) => {
    if (headers.prefer) vi.setSystemTime(Date.now() + 25_000);
    const date = new Date(Date.now() - FAST_MS).toUTCString();
    return Response.json({ data: [] }, { headers: sendsDate ? { ...MARK, date } : MARK });
  });
  [connection, sendsDate] = [new Connection("http://127.0.0.1", "key"), true];
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

const longPoll = () => connection.read("/v1/events", {}, 25);
const errorMs = () => Math.abs(connection.serverTime() - (Date.now() - FAST_MS));

test("neither a long poll nor an answer with no date erases the server's time", async () => {
  await connection.learnClock({});
  await longPoll();
  expect(errorMs()).toBeLessThanOrEqual(1000);
  sendsDate = false;
  await connection.read("/v1/me", {});
  expect(errorMs()).toBeLessThanOrEqual(1000);
});

test("a long poll does not pass for having learnt the time", async () => {
  await longPoll();
  await connection.learnClock({});
  expect(errorMs()).toBeLessThanOrEqual(1000);
});
