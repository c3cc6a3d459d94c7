import type { Cell, SheetData } from "write-excel-file/universal";
import type { Balance, Decimal, Trade } from "../../../../client/index.ts";
import { DESK_SIDE } from "../text/deal.ts";
import { paymentOf } from "../text/numbers.ts";
import { decimalCell, fitsNumber, textCell, timeCell } from "./cells.ts";

/** What the rows name only by id. */
export interface Lookups {
  /** By counterparty. */
  names: Map<string, string>;
  /** By quote. */
  units: Map<string, string>;
}

export interface Rows {
  trades: Trade;
  balances: Balance;
}

/** The width is in characters. */
type Column<Row> = { head: string; width: number } & (
  | { cell(row: Row, lookups: Lookups): Cell }
  | { decimal(row: Row): Decimal | null }
);

const [ID, TIME, AMOUNT, TEXT, WORD] = [38, 24, 18, 24, 12];

const COUNTERPARTY: Column<{ counterpartyId: string }>[] = [
  { head: "Counterparty", width: TEXT, cell: ({ counterpartyId }, { names }) => textCell(names.get(counterpartyId)) },
  { head: "Counterparty id", width: AMOUNT, cell: ({ counterpartyId }) => textCell(counterpartyId) },
];

const COLUMNS: { [List in keyof Rows]: Column<Rows[List]>[] } = {
  trades: [
    { head: "Booked (UTC)", width: TIME, cell: ({ bookedAt }) => timeCell(bookedAt) },
    ...COUNTERPARTY,
    { head: "Side", width: WORD, cell: ({ side }) => DESK_SIDE[side] },
    { head: "Instrument", width: AMOUNT, cell: ({ instrument }) => textCell(instrument) },
    { head: "Quantity", width: AMOUNT, decimal: ({ quantity }) => quantity },
    { head: "Unit", width: WORD, cell: ({ quoteId }, { units }) => textCell(quoteId && units.get(quoteId)) },
    { head: "Price", width: AMOUNT, decimal: ({ price }) => price },
    { head: "Currency", width: WORD, cell: ({ currency }) => textCell(currency) },
    {
      head: "Desk receives",
      width: AMOUNT,
      decimal: (trade) => (trade.status === "cancelled" ? null : paymentOf(trade)),
    },
    { head: "Status", width: WORD, cell: ({ status }) => status },
    { head: "Agreement", width: WORD, cell: ({ agreement }) => agreement },
    { head: "Our reference", width: TEXT, cell: ({ deskReference }) => textCell(deskReference) },
    { head: "Their reference", width: TEXT, cell: ({ counterpartyReference }) => textCell(counterpartyReference) },
    { head: "Via", width: WORD, cell: ({ via }) => via },
    { head: "Version", width: WORD, cell: ({ version }) => version },
    { head: "Updated (UTC)", width: TIME, cell: ({ updatedAt }) => timeCell(updatedAt) },
    { head: "Our reason", width: TEXT, cell: ({ changeReason }) => textCell(changeReason) },
    { head: "Their reason", width: TEXT, cell: ({ agreementReason }) => textCell(agreementReason) },
    { head: "Trade id", width: ID, cell: ({ id }) => id },
    { head: "Corrects", width: ID, cell: ({ corrects }) => corrects },
    { head: "Settlement id", width: ID, cell: ({ settlementId }) => settlementId },
  ],
  balances: [
    ...COUNTERPARTY,
    { head: "Currency", width: WORD, cell: ({ currency }) => textCell(currency) },
    { head: "Trades", width: WORD, cell: ({ trades }) => trades },
    { head: "Due to the desk", width: AMOUNT, decimal: ({ payable }) => payable },
    { head: "Due from the desk", width: AMOUNT, decimal: ({ receivable }) => receivable },
    { head: "Exact net", width: AMOUNT, decimal: ({ net }) => net },
    { head: "Desk receives", width: AMOUNT, decimal: ({ amount }) => amount },
    { head: "Disputed, left out", width: AMOUNT, cell: ({ disputed }) => disputed },
  ],
};

/** `longAmounts` counts the amounts that had to be written as text. */
export function sheetOf<List extends keyof Rows>(list: List, rows: Rows[List][], lookups: Lookups) {
  const columns: Column<Rows[List]>[] = COLUMNS[list];
  let longAmounts = 0;

  function cellOf(row: Rows[List], column: Column<Rows[List]>): Cell {
    if ("cell" in column) return column.cell(row, lookups);
    const decimal = column.decimal(row);
    if (decimal === null) return null;
    if (!fitsNumber(decimal)) longAmounts++;
    return decimalCell(decimal);
  }

  const data: SheetData = [
    columns.map(({ head }) => ({ value: head, fontWeight: "bold" })),
    ...rows.map((row) => columns.map((column) => cellOf(row, column))),
  ];
  return { data, columns: columns.map(({ width }) => ({ width })), longAmounts };
}
