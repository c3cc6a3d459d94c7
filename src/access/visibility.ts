import type { Caller } from "./caller.ts";

/** Whether the caller may know of a thing that has this owner and came of this quote. */
export function sees(caller: Caller, counterpartyId: string, quoteId: string | null = null): boolean {
  if (caller.role === "link" && caller.quoteId !== quoteId) return false;
  return caller.counterpartyId === null || caller.counterpartyId === counterpartyId;
}

/** Narrows a list's filter to what the caller may see. No counterparty has the empty id. */
export function scoped<Filter extends { counterpartyId?: string }>(
  { counterpartyId: own }: Caller,
  filter: Filter,
): Filter {
  return own === null ? filter : { ...filter, counterpartyId: (filter.counterpartyId ?? own) === own ? own : "" };
}
