import { batchesOf, bytesOf } from "./batches.ts";
import { itemsAsJson } from "./encode.ts";
import { messageOf } from "./errors.ts";
import type { NewPrice, PriceResult } from "./types.ts";

/** Twice what the longest valid item takes. */
const MAX_ITEM_BYTES = 32_768;
/** Longer than any id or symbol. */
const MAX_NAME_LENGTH = 1000;

/** One price of a tick, as it will be sent. */
export interface TickItem {
  /** Its place in the caller's list. */
  index: number;
  /** The same for every spelling of its counterparty and instrument. */
  name: string;
  price: unknown;
  bytes: number;
  /** Why the caller's item cannot be sent. A pull goes in its place, so that the old price does not stand. */
  fault?: string;
}

export function tickItemOf(given: NewPrice, index: number): TickItem {
  const [counterpartyId, instrument] = [textOf(given?.counterpartyId), textOf(given?.instrument)];
  const name = `${counterpartyId.trim()} ${instrument.trim()}`.normalize("NFKC").toUpperCase().replace(/ +/g, " ");
  try {
    const [price] = itemsAsJson([given]);
    const bytes = bytesOf(price);
    if (bytes > MAX_ITEM_BYTES) throw new RangeError(`It has ${bytes} bytes, far more than any price needs.`);
    return { index, name, price, bytes };
  } catch (error) {
    const pull = { counterpartyId, instrument };
    return { index, name, price: pull, bytes: bytesOf(pull), fault: `This item cannot be sent. ${messageOf(error)}` };
  }
}

const textOf = (value: unknown) => (typeof value === "string" ? value.slice(0, MAX_NAME_LENGTH) : "");

/** Items of one price go in one call, where the server sees that they are at odds before it issues either. */
export function tickBatchesOf(items: TickItem[]): TickItem[][] {
  const byName = new Map<string, TickItem[]>();
  for (const item of items) {
    const group = byName.get(item.name);
    if (group) group.push(item);
    else byName.set(item.name, [item]);
  }
  return batchesOf(byName.values(), ({ bytes }) => bytes);
}

export const resultOf = ({ fault }: TickItem, answer: PriceResult): PriceResult =>
  fault && answer.status === "set"
    ? { ...answer, status: "error", code: "invalid_request", detail: fault, bid: null, offer: null }
    : answer;
