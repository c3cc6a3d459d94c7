import { useEffect, useRef, useState } from "preact/hooks";

/** A pointer that has rested for this long is no longer aiming at a row. */
const HOLD_MS = 2000;

export interface ShownRow<Row> {
  key: string;
  row: Row;
  /** It has left the list, and only keeps its place. */
  isGone: boolean;
}

/**
 * While a mouse moves over a table, its rows keep their places: new ones come below, and one that leaves stays as a gap.
 * Their figures stay live.
 */
export function useHeldRows<Row>(rows: Row[] | undefined, keyOf: (row: Row) => string) {
  const [isHeld, setHeld] = useState(false);
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  /** The rows as they were when the hold began. */
  const held = useRef<Row[]>([]);
  if (!isHeld || !rows) held.current = rows ?? [];
  useEffect(() => () => clearTimeout(timer.current), []);

  const current = new Map(rows?.map((row) => [keyOf(row), row]));
  const places = new Map([...held.current.map((row) => [keyOf(row), row] as const), ...current]);
  const shown: ShownRow<Row>[] = [...places].map(([key, row]) => ({ key, row, isGone: !current.has(key) }));

  function onPointerMove({ pointerType }: PointerEvent) {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setHeld(false), HOLD_MS);
    setHeld(pointerType === "mouse");
  }

  return { shown, handlers: { onPointerMove, onPointerLeave: () => setHeld(false) } };
}
