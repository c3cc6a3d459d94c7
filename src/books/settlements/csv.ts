import type { CsvList } from "../../platform/csv.ts";
import { type Settlement, SettlementSchema } from "./settlement.ts";
import { listSettlements, type SettlementFilter } from "./store.ts";

export const settlementsCsv = (filter: SettlementFilter): CsvList<Settlement> => ({
  name: "settlements",
  columns: Object.keys(SettlementSchema.shape),
  decimals: ["net", "amount"],
  read: (db, last, limit) => listSettlements(db, { ...filter, after: last?.id, limit }),
});
