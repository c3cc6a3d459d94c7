import type { Intent, Me, Store } from "../../../../client/index.ts";

/** The API is beside the page, under whatever prefix that has. */
export const API_URL = new URL(".", location.href).href;

/** JSON values in this tab's storage, which outlives a reload and ends with the tab. */
export class Shelf<T> {
  readonly #prefix: string;

  constructor(name: string) {
    // Two deployments may share a host.
    this.#prefix = `firmquote ${API_URL} ${name} `;
  }

  get(name: string): T | undefined {
    return JSON.parse(sessionStorage.getItem(this.#prefix + name) ?? "null") ?? undefined;
  }

  put(name: string, value: T): void {
    sessionStorage.setItem(this.#prefix + name, JSON.stringify(value));
  }

  delete(name: string): void {
    sessionStorage.removeItem(this.#prefix + name);
  }

  entries(): [string, T][] {
    return Object.entries(sessionStorage)
      .filter(([name]) => name.startsWith(this.#prefix))
      .map(([name, json]) => [name.slice(this.#prefix.length), JSON.parse(json)]);
  }

  clear(): void {
    for (const [name] of this.entries()) this.delete(name);
  }
}

export const credentials = new Shelf<string>("credential");

/** Whose the key is, so that a reload in an outage needs no answer to go on. */
export const identities = new Shelf<Me>("identity");

export interface SavedDraft<Values = object> {
  edits: Partial<Values>;
  /** What the form showed when it was first touched. */
  basis: Values;
  /** The address of its form, or null if it is kept on any screen. */
  hash: string | null;
}

/** What has been typed into each form, and not yet carried out. */
export const drafts = new Shelf<SavedDraft>("draft");

export const intentsOf = (form: string) => new Shelf<Intent>(`intent ${JSON.stringify(form)}`);

/** Where the client library keeps one form's decision until its outcome is known. */
export function storeOf(form: string): Store {
  const intents = intentsOf(form);
  return {
    put: async (id, intent) => intents.put(id, intent),
    delete: async (id) => intents.delete(id),
    list: async () => intents.entries().map(([, intent]) => intent),
  };
}
