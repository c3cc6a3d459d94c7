import type { Terms } from "../../../../client/index.ts";
import { amount, money } from "../text/format.ts";
import { DeskSide, Name, Text } from "./parts.tsx";
import type { Column } from "./table.tsx";

/** The same for quotes and trades. */
export const TERMS_COLUMNS: Column<Terms & { notional: string }>[] = [
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  { head: "Side", cell: ({ side }) => <DeskSide side={side} /> },
  { head: "Quantity", kind: "number", cell: ({ quantity }) => amount(quantity) },
  { head: "Instrument", kind: "name", cell: ({ instrument }) => <Text>{instrument}</Text> },
  { head: "Price", kind: "number", cell: ({ price }) => amount(price) },
  { head: "Total", kind: "minor number", cell: ({ notional, currency }) => money(notional, currency) },
];
