import type { Trade } from "../../../../client/index.ts";
import { hrefOf } from "../state/route.ts";
import { Moment, Status } from "../ui/parts.tsx";
import type { Column } from "../ui/table.tsx";
import { TERMS_COLUMNS } from "../ui/terms-columns.tsx";

export const TRADE_COLUMNS: Column<Trade>[] = [
  {
    head: "Booked",
    cell: ({ id, bookedAt }) => (
      <a href={hrefOf("trades", id)}>
        <Moment time={bookedAt} />
      </a>
    ),
  },
  ...TERMS_COLUMNS,
  { head: "Status", cell: ({ status }) => <Status status={status} /> },
];
