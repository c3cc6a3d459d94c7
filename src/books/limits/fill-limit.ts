import type { z } from "@hono/zod-openapi";
import { type Sql, sql, table } from "../../platform/postgres/sql.ts";
import { object, wholeNumber } from "../../platform/schema/fields.ts";

// A fill limit bounds how many quotes a counterparty can take before the desk has had time to move its prices.

export const FillLimitSchema = object({
  trades: wholeNumber(1, 1_000_000).openapi({ description: "The most accepts that trade in one window.", example: 3 }),
  seconds: wholeNumber(1, 86_400).openapi({
    description: "A window lasts this long from the arrival of the accept that opened it.",
    example: 1,
  }),
});

export type FillLimit = z.output<typeof FillLimitSchema>;

/** It goes by arrival, so a backlog that is decided all at once is counted as it was sent. */
interface Window {
  /** In milliseconds since the epoch. */
  startedAt: number;
  trades: number;
  /** The end of the latest earlier window that was full. An accept that is decided late may belong in that one. */
  fullUntil: number;
}

export interface FillRow {
  id: string;
  fillLimit: FillLimit | null;
  fillWindow: Window | null;
}

const filledTable = table<FillRow>("filled", {
  id: ["text", ({ id }) => id],
  fill_window: ["document", ({ fillWindow }) => JSON.stringify(fillWindow)],
});

/** The windows of locked counterparties, for one transaction. */
export class Fills {
  readonly #limited: Map<string, FillRow>;
  readonly #moved = new Set<FillRow>();

  constructor(counterparties: FillRow[]) {
    this.#limited = new Map(counterparties.flatMap((row) => (row.fillLimit ? [[row.id, row]] : [])));
  }

  /** Whether an accept that arrived then is past its counterparty's limit. */
  isPastLimit(counterpartyId: string, receivedAt: number): boolean {
    const row = this.#limited.get(counterpartyId);
    return row !== undefined && receivedAt < fullUntil(row);
  }

  /** For an accept that trades. */
  count(counterpartyId: string, receivedAt: number): void {
    const row = this.#limited.get(counterpartyId);
    if (!row) return;
    const { fillWindow } = row;
    row.fillWindow =
      fillWindow && receivedAt < endOf(row)
        ? { ...fillWindow, trades: fillWindow.trades + 1 }
        : { startedAt: receivedAt, trades: 1, fullUntil: fullUntil(row) };
    this.#moved.add(row);
  }

  /** Give these a statement of their own: the ledger updates the same rows, and one statement changes a row only once. */
  writes(): Sql[] {
    if (this.#moved.size === 0) return [];
    return [
      sql`update counterparties set fill_window = filled.fill_window::jsonb from ${filledTable([...this.#moved])}
        where counterparties.id = filled.id`,
    ];
  }
}

const endOf = ({ fillWindow, fillLimit }: FillRow) => (fillWindow?.startedAt ?? 0) + 1000 * (fillLimit?.seconds ?? 0);

/** The end of the latest window that is full. */
function fullUntil(row: FillRow): number {
  const { fillWindow, fillLimit } = row;
  if (!fillWindow || !fillLimit) return 0;
  return fillWindow.trades >= fillLimit.trades ? endOf(row) : fillWindow.fullUntil;
}
