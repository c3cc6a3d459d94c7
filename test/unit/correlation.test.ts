import { context, createContextKey, trace } from "@opentelemetry/api";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { expect, onTestFinished, test } from "vitest";
import { periodsOf, QUEUED, Stall, withWait } from "../../src/arrival/accepts/waits.ts";
import { batched } from "../../src/platform/batch.ts";
import { BOUNDS } from "../../src/platform/bounds.ts";
import { isSaneRequestId, newRequestId, timeOfRequestId } from "../../src/platform/request-id.ts";
import { contextOf } from "../../src/platform/tracing.ts";

const [TRACE, SPAN] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];

test.each([
  [`00-${TRACE}-${SPAN}-01`, 1],
  [`00-${TRACE}-${SPAN}-00`, 0],
  [`00-${TRACE}-${SPAN}-03`, 1],
  [`01-${TRACE}-${SPAN}-01-more`, 1],
])("the traceparent %s is read", (text, traceFlags) => {
  expect(trace.getSpanContext(contextOf(text))).toEqual({ traceId: TRACE, spanId: SPAN, traceFlags, isRemote: true });
});

test.each([
  "",
  `00-${TRACE}-${SPAN}`,
  `00-${TRACE}-${SPAN}-01-more`,
  `01-${TRACE}-${SPAN}-011`,
  `ff-${TRACE}-${SPAN}-01`,
  `00-${TRACE.toUpperCase()}-${SPAN}-01`,
  `00-${"0".repeat(32)}-${SPAN}-01`,
  `00-${TRACE}-${"0".repeat(16)}-01`,
])("the traceparent '%s' is ignored", (text) => {
  expect(contextOf(text)).toBeUndefined();
});

test("the ids of common proxies and frameworks are sane, and a new id holds its second", () => {
  const common = ["7", `{${TRACE}}`, "Root=1-67891233-abcdef;Sampled=1", "|4bf9.1.", "0HN7:00000001", "a/b+c=="];
  expect(common.filter(isSaneRequestId)).toEqual(common);
  const [before, id, after] = [Date.now(), newRequestId(), Date.now()];
  expect(timeOfRequestId(id)).toBeGreaterThan(before - 1000);
  expect(timeOfRequestId(id)).toBeLessThanOrEqual(after);
});

test("a shared trip runs in no caller's context", async () => {
  new NodeTracerProvider().register({ propagator: null });
  onTestFinished(() => [trace.disable(), context.disable()]);
  const caller = createContextKey("caller");
  const whose = () => context.active().getValue(caller);
  const send = batched(async (items) => items.map(whose));
  const call = (name) =>
    context.with(context.active().setValue(caller, name), async () => [...(await send([1])), whose()]);
  expect(await Promise.all([call("a"), call("b")])).toEqual([
    [undefined, "a"],
    [undefined, "b"],
  ]);
});

test("however often its reason changes, an accept keeps a bounded list, with its longest wait", () => {
  let waits = withWait(undefined, { since: 10, reason: "long" });
  expect(withWait(waits, { since: 20, reason: "long" })).toBe(waits);
  for (let n = 0; n < 1000; n++) waits = withWait(waits, { since: 5000 + n, reason: `short ${n}` });
  expect(waits).toHaveLength(BOUNDS.waitsPerAccept);
  expect([waits[0], waits.at(-1).reason]).toEqual([{ since: 10, reason: "long" }, "short 999"]);
  expect(periodsOf(0, waits, 7000).reduce((sum, { ms }) => sum + ms, 0)).toBe(7000);
});

test("a stall is counted once, and only to the accepts that sat through it", () => {
  const stall = new Stall();
  for (const now of [100, 200]) {
    stall.notePass(now);
    stall.begin("paused");
  }
  stall.notePass(900);
  stall.end();
  stall.notePass(950);
  const arrivedAt = (receivedAt) => stall.addTo(stall.addTo({ attempts: [{ receivedAt }] })).waits;
  const resumed = { since: 900, reason: QUEUED };
  expect([50, 300, 920].map(arrivedAt)).toEqual([
    [{ since: 100, reason: "paused" }, resumed],
    [{ since: 300, reason: "paused" }, resumed],
    undefined,
  ]);
});
