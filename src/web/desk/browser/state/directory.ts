import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Counterparty, Instrument } from "../../../../client/index.ts";
import { take, useLive } from "./live.ts";

/** Of counterparties, and of instruments. */
export const MAX_LISTED = 10_000;

/** Names and choices. Its amounts are not kept current, so a view that shows one reads its own. */
export interface Directory {
  /** Until then its lists are empty. */
  isRead: boolean;
  counterparties: Pick<Counterparty, "id" | "name" | "suspended">[];
  instruments: Omit<Instrument, "position" | "reserved">[];
  nameOf(counterpartyId: string): string;
}

export const DirectoryContext = createContext<Directory>({
  isRead: false,
  counterparties: [],
  instruments: [],
  nameOf: (id) => id,
});

export const useDirectory = () => useContext(DirectoryContext);

export function useLiveDirectory(): Directory {
  const { data } = useLive({
    on: ["counterparty", "instrument"],
    everyMs: 60_000,
    read: (client, options) =>
      Promise.all([
        take(MAX_LISTED, client.listCounterparties({ limit: 1000 }, options)),
        take(MAX_LISTED, client.listInstruments({ limit: 1000 }, options)),
      ]),
  });
  return useMemo(() => {
    const [counterparties = [], instruments = []] = data ?? [];
    const names = new Map(counterparties.map(({ id, name }) => [id, name]));
    counterparties.sort((a, b) => a.name.localeCompare(b.name));
    return { isRead: data !== undefined, counterparties, instruments, nameOf: (id) => names.get(id) ?? id };
  }, [data]);
}
