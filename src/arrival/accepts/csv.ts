import type { CsvList } from "../../platform/csv.ts";
import type { Outcome } from "./outcome.ts";
import { listOutcomes, type OutcomeFilter } from "./outcome-store.ts";

type Row = Awaited<ReturnType<typeof listOutcomes>>[number];

/** The terms are those that were booked, and are empty for a rejection. */
export const outcomesCsv = (filter: OutcomeFilter): CsvList<Row> => ({
  name: "accepts",
  columns: `quoteId counterpartyId status reason reference receivedAt decidedAt
    tradeId instrument side quantity price currency notional`.split(/\s+/),
  decimals: ["quantity", "price", "notional"],
  read: (db, last, limit) => listOutcomes(db, { ...filter, after: last && [last.decidedAt, last.quoteId], limit }),
  valuesOf({ body, counterpartyId }) {
    const outcome: Outcome = JSON.parse(body);
    const trade = outcome.status === "accepted" ? outcome.trade : undefined;
    return { ...trade, ...outcome, counterpartyId, tradeId: trade?.id };
  },
});
