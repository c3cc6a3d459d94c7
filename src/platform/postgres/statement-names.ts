import { hash } from "node:crypto";

interface Entry {
  name: string;
  /** `spoiled`: its first run under this name failed, so it may or may not have been prepared. */
  state: "untried" | "prepared" | "spoiled";
  renames: number;
}

/**
 * The names under which one connection prepares its statements. A name holds a hash of the text, so that even behind a
 * pooler it can never mean other SQL.
 *
 * No name is prepared twice. When Postgres refuses to prepare a statement, as it does behind a lock time-out in the
 * same pipeline, pg would send that name again, but PgBouncer has kept it and hangs up. So such a statement goes unnamed
 * until it has worked, and then gets a new name. Renaming it at once would leave a plan behind for every failure.
 */
export class StatementNames {
  readonly #byText = new Map<string, Entry>();

  /** Undefined if it must go unnamed for now. */
  nameFor(text: string): string | undefined {
    const entry = this.#byText.get(text) ?? this.#name(text, 0);
    return entry.state === "spoiled" ? undefined : entry.name;
  }

  succeeded(text: string, name: string | undefined): void {
    const entry = this.#byText.get(text);
    if (entry?.state === "spoiled") this.#name(text, entry.renames + 1);
    else if (entry && entry.name === name) entry.state = "prepared";
  }

  failed(text: string, name: string | undefined): void {
    const entry = this.#byText.get(text);
    if (entry?.state === "untried" && entry.name === name) entry.state = "spoiled";
  }

  #name(text: string, renames: number): Entry {
    const name = `firmquote_${hash("sha256", text, "base64url")}_${renames}`;
    const entry: Entry = { name, state: "untried", renames };
    this.#byText.set(text, entry);
    return entry;
  }
}
