import { useState } from "preact/hooks";
import { amount, isolated } from "../text/format.ts";
import { Countdown } from "../ui/countdown.tsx";
import { isRepeat } from "../ui/decision-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { levelWords, type Row, type SideName, type Typed } from "./rows.ts";
import { quotesOf } from "./terms.ts";

interface Props {
  rows: Row[] | undefined;
  more: (() => void) | undefined;
  empty: string;
  /** Without it, the board can only be read. */
  editing?: Editing;
}

interface Editing {
  /** By symbol, the rows that are to be posted. */
  edits: Record<string, Typed | undefined>;
  onEdit(symbol: string, typed: Typed | undefined): void;
}

const symbolOf = (row: Row) => row.instrument.symbol;

const SYMBOL: Column<Row> = { head: "Instrument", kind: "name", cell: (row) => <Text>{symbolOf(row)}</Text> };
const LIVE: Column<Row> = { head: "Live", cell: (row) => <LiveCell row={row} /> };

/** Instruments down, bid and offer across. */
export function Grid({ editing, ...table }: Props) {
  /** The row that has the focus, as it was then. A pricer must not change a field under the caret. */
  const [held, setHeld] = useState<{ symbol: string; typed: Typed }>();

  function columnsOf({ edits, onEdit }: Editing): Column<Row>[] {
    const typedIn = (row: Row) => edits[symbolOf(row)] ?? (held?.symbol === symbolOf(row) ? held.typed : row.stored);
    const field = (head: string, name: keyof Typed, placeholderOf?: (row: Row) => string): Column<Row> => ({
      head,
      cell(row) {
        const [symbol, typed] = [symbolOf(row), typedIn(row)];
        const Input = name === "currency" || name === "unit" ? TextField : NumberField;
        if (name === "currency" && row.instrument.currency) return row.instrument.currency;
        return (
          <div
            class={`cell ${name} ${edits[symbol] ? "edited" : ""}`}
            onFocusIn={() => setHeld({ symbol, typed })}
            onFocusOut={() => setHeld(undefined)}
          >
            <Input
              label={`${isolated(symbol)} ${head.toLowerCase()}`}
              placeholder={placeholderOf?.(row)}
              value={typed[name]}
              onChange={(text) => onEdit(symbol, { ...typed, [name]: text })}
            />
          </div>
        );
      },
    });
    const absent = (side: SideName) => (row: Row) =>
      row.levels[side].length > 1 && !edits[symbolOf(row)] ? "Varies" : "None";
    return [
      SYMBOL,
      field("Bid", "bid", absent("bid")),
      field("Offer", "offer", absent("offer")),
      field("Quantity", "quantity"),
      field("Smallest", "minQuantity", () => "All of it"),
      field("Unit", "unit"),
      field("Currency", "currency"),
      LIVE,
      {
        head: "Actions",
        kind: "actions",
        cell: (row) => (
          <Shortcuts
            row={row}
            isEdited={Boolean(edits[symbolOf(row)])}
            onEdit={(typed) => onEdit(symbolOf(row), typed)}
          />
        ),
      },
    ];
  }

  return (
    <div class="board">
      <Table label="Prices" columns={editing ? columnsOf(editing) : [SYMBOL, LIVE]} keyOf={symbolOf} {...table} />
    </div>
  );
}

function LiveCell({ row: { live, levels, usedUp, refused, others } }: { row: Row }) {
  const [firstEnd = ""] = live.flatMap((price) => quotesOf(price).map(({ expiresAt }) => expiresAt)).sort();
  return (
    <div class="standing">
      {live.length === 0 ? (
        <span class="faint">None</span>
      ) : (
        <>
          <strong>
            {levelWords(levels.bid) || "no bid"} / {levelWords(levels.offer) || "no offer"}
          </strong>
          <span class="badge info">{amount(String(live.length))} live</span>
          <Countdown until={firstEnd} />
        </>
      )}
      {usedUp.length > 0 && <span class="badge doubtful">{amount(String(usedUp.length))} used up</span>}
      {refused > 0 && <span class="badge bad">{amount(String(refused))} refused</span>}
      {others > 0 && <span class="faint">{amount(String(others))} live for others</span>}
    </div>
  );
}

/** These only fill the row in. Nothing is sent until the board is posted. */
function Shortcuts({ row, isEdited, onEdit }: { row: Row; isEdited: boolean; onEdit(typed?: Typed): void }) {
  const { stored, levels, live, usedUp, refused } = row;
  const button = (text: string, typed?: Typed) => (
    <button type="button" class="small" onClick={(event) => isRepeat(event) || onEdit(typed)}>
      {text}
    </button>
  );
  if (isEdited) return button("Undo");
  const isUniform = live.length > 0 && levels.bid.length <= 1 && levels.offer.length <= 1;
  return (
    <>
      {isUniform && button("Renew", stored)}
      {live.length + usedUp.length + refused > 0 && button("Pull", { ...stored, bid: "", offer: "" })}
    </>
  );
}
