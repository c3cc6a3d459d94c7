import { randomBytes } from "node:crypto";
import { instant } from "../../platform/time.ts";
import { Random } from "../random.ts";
import { CURRENCY, MARKET } from "./desk.ts";
import type { Recorder, Task } from "./record.ts";

const KINDS = ["accept", "accept", "order"] as const;
/** Of one kind. A slow partner is not buried, and one that never orders still gets accepts. */
const MAX_WAITING = 3;
const ORDER_LIFE_MS = 86_400_000;

/** Gives a function that sets the partner its next task, unless enough of that kind are waiting. */
export function taskSetter(seed: number, { tasks, calls }: Recorder): () => void {
  const random = new Random(seed, "tasks");
  // Not from the seed, so that a partner that remembers an earlier run takes no task for done.
  const prefix = `PO-${randomBytes(3).toString("hex")}`;
  let turn = 0;

  return () => {
    const kind = KINDS[turn++ % KINDS.length] as Task["kind"];
    const [instrument, price] = random.pick(Object.entries(MARKET));
    const [side, quantity] = [random.pick(["buy", "sell"] as const), String(random.between(1, 50) * 1000)];

    const begun = new Set(calls.flatMap(({ decisions }) => decisions.map(({ reference }) => reference)));
    if (tasks.filter((task) => task.kind === kind && !begun.has(task.reference)).length >= MAX_WAITING) return;
    const reference = `${prefix}-${tasks.length + 1}`;
    const terms = { instrument, side, quantity, currency: CURRENCY };
    tasks.push(
      kind === "accept"
        ? { reference, kind, ...terms }
        : { reference, kind, ...terms, price, expiresAt: instant(Date.now() + ORDER_LIFE_MS) },
    );
  };
}
