import { expect, test } from "vitest";
import { Fills } from "../../src/books/limits/fill-limit.ts";

/** Decides accepts that arrived at these times, in this order, and gives the times of those that trade. */
function trading(...times) {
  const fills = new Fills([{ id: "acme", fillLimit: { trades: 2, seconds: 1 }, fillWindow: null }]);
  return times.filter((time) => {
    if (fills.isPastLimit("acme", time)) return false;
    fills.count("acme", time);
    return true;
  });
}

test("a window starts at an accept that trades, and its end is the next one's", () => {
  expect(trading(100, 500, 1099, 1100, 1200, 2099, 5000)).toEqual([100, 500, 1100, 1200, 5000]);
});

test("an accept that is decided late counts against the window, even if it arrived before that began", () => {
  expect(trading(500, 100, 200)).toEqual([500, 100]);
});

test("an accept that arrived in a full window is rejected, even after the next has begun", () => {
  expect(trading(100, 200, 1500, 300, 1600)).toEqual([100, 200, 1500, 1600]);
});
