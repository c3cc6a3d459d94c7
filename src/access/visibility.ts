import type { Caller } from "./caller.ts";

/** Whether the caller may know of a thing that has this owner. A link to a quote must also reach it: see reach.ts. */
export function sees(caller: Caller, counterpartyId: string): boolean {
  return caller.counterpartyId === null || caller.counterpartyId === counterpartyId;
}

/** Narrows a list's filter to what the caller may see. No counterparty has the empty id. */
export function scoped<Filter extends { counterpartyId?: string | null }>(
  { counterpartyId: own }: Caller,
  filter: Filter,
): Filter {
  return own === null ? filter : { ...filter, counterpartyId: (filter.counterpartyId ?? own) === own ? own : "" };
}
