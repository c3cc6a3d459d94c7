import type { Accept } from "./types.ts";

/** A request that changes something, with the key that makes it safe to repeat. */
export interface Change {
  method: "POST" | "PUT" | "DELETE";
  path: string;
  body: object;
  idempotencyKey: string;
}

export type Decision = { accepts: Accept[] } | { change: Change };

/** A decision whose outcome is not known yet. It is plain JSON. */
export type Intent<D = Decision> = D & {
  id: string;
  /** A fingerprint of the API key that it was made with, from which the key cannot be had. */
  owner: string;
  /** In milliseconds since 1970. */
  savedAt: number;
  /** Set on a PUT once a later PUT was made to the same path. */
  superseded?: true;
};

/** Where intents outlive the process. `put` must resolve only once the intent would survive a crash. */
export interface Store {
  put(id: string, intent: Intent): Promise<void>;
  /** An id that is not there is no error. */
  delete(id: string): Promise<void>;
  list(): Promise<Intent[]>;
}

/** For browsers. Each intent is an item of its own, so tabs cannot overwrite each other's. */
export function localStorageStore(prefix = "firmquote:intent:"): Store {
  return {
    put: async (id, intent) => localStorage.setItem(prefix + id, JSON.stringify(intent)),
    delete: async (id) => localStorage.removeItem(prefix + id),
    list: async () =>
      Object.entries(localStorage).flatMap(([name, json]) => (name.startsWith(prefix) ? [JSON.parse(json)] : [])),
  };
}
