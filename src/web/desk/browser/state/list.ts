import { useState } from "preact/hooks";
import type { CallOptions, Firmquote } from "../../../../client/index.ts";
import { type Live, type Query, take, useLive } from "./live.ts";

/** How many rows a list starts with. */
export const MAX_ROWS = 100;
/** The most that one page of the API holds. */
export const MAX_PAGE = 1000;

export interface List<Row> extends Live<Row[]> {
  /** Reads further. Absent when there is nothing further. */
  more?: (() => void) | undefined;
}

interface ListQuery<Row> extends Omit<Query<Row[]>, "read" | "extent"> {
  /** Gives at least `count` rows, if there are so many. */
  read(client: Firmquote, options: CallOptions, count: number): Promise<Row[]>;
}

/** A live list that starts short, and can be read to its end. */
export function useList<Row>(query: ListQuery<Row>): List<Row> {
  const [count, setCount] = useState(MAX_ROWS);
  const live = useLive({ ...query, extent: count, read: (client, options) => query.read(client, options, count) });
  const isFull = live.data !== undefined && live.data.length >= count && !query.paused;
  return { ...live, more: isFull ? () => setCount(4 * count) : undefined };
}

/** The first rows of a list, in as few pages as will hold them. */
export const first = <Row>(count: number, list: (limit: number) => AsyncIterable<Row>) =>
  take(count, list(Math.min(count, MAX_PAGE)));

/** Lists of two statuses, oldest first. What changed its status between the two reads is in both. */
export function merged<Item extends { id: string }>(...lists: Item[][]): Item[] {
  const byId = new Map(lists.flat().map((item) => [item.id, item]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** The filters that are filled in, as the API takes them. */
export function filled<Name extends string>(texts: Record<Name, string>): Partial<Record<Name, string>> {
  const entries = Object.entries<string>(texts).flatMap(([name, text]) => (text.trim() ? [[name, text.trim()]] : []));
  return Object.fromEntries(entries);
}
