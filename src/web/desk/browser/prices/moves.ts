import Big from "big.js";
import type { Decimal, NewPrice } from "../../../../client/index.ts";
import type { Directory } from "../state/directory.ts";
import { amount, isolated } from "../text/format.ts";
import { exceeds, numberOf } from "../text/numbers.ts";
import { CROSSED } from "../text/refusals.ts";
import { levelsOf, type Row, SIDES, type SideName, type Typed } from "./rows.ts";
import { conditionsOf, quotesOf } from "./terms.ts";

/** A price that moves by this share, or a quantity that grows by this factor, may be a slip of the hand. */
const LARGE = { move: 0.02, growth: 10 };

/** What is typed in a row, read. */
export interface Move extends Record<SideName | "quantity" | "minQuantity", Decimal | undefined> {
  row: Row;
  currency: string;
  /** If it is empty, each price keeps the unit that it has. */
  unit: string;
  /** Why it cannot be posted. */
  problem?: string | undefined;
}

export function moveOf(row: Row, typed: Typed): Move {
  const move = {
    row,
    bid: numberOf(typed.bid),
    offer: numberOf(typed.offer),
    quantity: numberOf(typed.quantity),
    minQuantity: numberOf(typed.minQuantity),
    unit: typed.unit.trim(),
    currency: row.instrument.currency ?? typed.currency.trim().toUpperCase(),
  };
  const isUnread = ([...SIDES, "quantity", "minQuantity"] as const).some((field) => typed[field] && !move[field]);
  return { ...move, problem: isUnread ? "A number cannot be read yet." : problemOf(move) };
}

export const isPull = ({ bid, offer }: Move) => !bid && !offer;

/** The server has the last word, but its refusal would pull the price of every chosen counterparty. */
function problemOf(move: Move): string | undefined {
  const { bid, offer, quantity, minQuantity, currency } = move;
  const { minPrice, maxPrice, priceStep, maxQuantity, quantityStep } = move.row.instrument;
  if (isPull(move)) return undefined;
  if (bid && offer && exceeds(bid, offer)) return CROSSED;
  if (!quantity || !exceeds(quantity, "0")) return "It needs a quantity above zero.";
  if (!currency) return "It needs a currency.";
  return (
    breachOf("The bid", bid, minPrice, maxPrice, priceStep) ??
    breachOf("The offer", offer, minPrice, maxPrice, priceStep) ??
    breachOf("The quantity", quantity, null, maxQuantity, quantityStep) ??
    breachOf("The smallest quantity", minQuantity, null, quantity, quantityStep)
  );
}

function breachOf(subject: string, value: Decimal | undefined, ...[min, max, step]: (Decimal | null)[]) {
  if (!value) return undefined;
  if (min && exceeds(min, value)) return `${subject} must be at least ${amount(min)}.`;
  if (max && exceeds(value, max)) return `${subject} must be at most ${amount(max)}.`;
  return step && !Big(value).mod(step).eq(0) ? `${subject} must be a multiple of ${amount(step)}.` : undefined;
}

/** What is large about a move, as in "bid up 9.2%". */
export function leapsOf(move: Move): string[] {
  const { live, usedUp, last } = move.row;
  const known = [...live, ...usedUp];
  const lastOf = (field: keyof Typed) => [numberOf(last?.[field] ?? "") ?? []].flat();
  const levelsBefore = (side: SideName) => (known.length > 0 ? levelsOf(known, side) : lastOf(side));
  // These only compare sizes, so they may round.
  const leaps = SIDES.flatMap((side) => {
    // A new side is held against the other.
    const before = levelsBefore(side).length > 0 ? levelsBefore(side) : SIDES.flatMap(levelsBefore);
    const shares = move[side] ? before.map((old) => (Number(move[side]) - Number(old)) / Math.abs(Number(old))) : [];
    const share = shares.reduce((most, each) => (Math.abs(each) > Math.abs(most) ? each : most), 0);
    if (Math.abs(share) < LARGE.move) return [];
    const size = Number.isFinite(share) ? `${amount((100 * Math.abs(share)).toFixed(1))}%` : "from zero";
    return `${side} ${share > 0 ? "up" : "down"} ${size}`;
  });
  const quantities = known.length > 0 ? known.flatMap(quotesOf).map(({ quantity }) => quantity) : lastOf("quantity");
  const least = quantities.find((old) => Number(move.quantity) >= LARGE.growth * Number(old));
  return least && !isPull(move) ? [...leaps, `quantity up from ${amount(least)}`] : leaps;
}

/** As in "EUR/USD bid 1.0823, offer 1.0825 USD, for 1,000". */
export function moveWords(move: Move): string {
  const { row, quantity = "", minQuantity, currency, unit } = move;
  const symbol = isolated(row.instrument.symbol);
  if (isPull(move)) return `${symbol} pulled`;
  const sides = SIDES.map((side) => (move[side] ? `${side} ${amount(move[side])}` : `no ${side}`));
  const part = minQuantity ? ` or a part from ${amount(minQuantity)}` : "";
  return `${symbol} ${sides.join(", ")}, in ${currency}, for ${amount(quantity)}${unit && ` ${isolated(unit)}`}${part}`;
}

/** One item for each counterparty. A suspended one's is a pull, so that no old price waits for its reinstatement. */
export function itemsOf(move: Move, counterparties: Directory["counterparties"]): NewPrice[] {
  const { row, currency, unit, quantity, minQuantity = null } = move;
  const old = new Map([...row.live, ...row.usedUp].map((price) => [price.counterpartyId, price.bid ?? price.offer]));
  const sideAt = (price: Decimal | undefined) => (price && quantity ? { price, quantity, minQuantity } : null);
  return counterparties.map(({ id, suspended }) => {
    const [name, before] = [{ counterpartyId: id, instrument: row.instrument.symbol }, old.get(id)];
    if (suspended || isPull(move)) return name;
    const conditions = { ...(before && conditionsOf(before)), ...(unit && { unit }) };
    return { ...name, ...conditions, currency, bid: sideAt(move.bid), offer: sideAt(move.offer) };
  });
}
