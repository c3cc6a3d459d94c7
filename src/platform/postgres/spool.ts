import { EventEmitter, once } from "node:events";
import { v7 } from "uuid";
import { Outage } from "../errors.ts";
import { firstIdAt } from "../ids.ts";
import { instant } from "../time.ts";
import { sql } from "./sql.ts";
import type { Queryable } from "./statement.ts";

/** So many pages are kept in memory. A reader that keeps up never needs more. */
const IN_MEMORY = 8;
/** Pages that a process left behind when it died are deleted once they are this old. */
const STALE_MS = 3_600_000;

/**
 * A queue of pages from a writer to a reader who may be far slower. What the reader is not ready for waits in Postgres,
 * so the writer never waits, and memory stays small.
 */
export class Spool {
  readonly #id = v7();
  readonly #inMemory = new Map<number, Buffer>();
  readonly #changes = new EventEmitter();
  #written = 0;
  #ended = false;
  #spilled = false;

  constructor(private readonly db: Queryable) {}

  async write(lines: Buffer): Promise<void> {
    const page = this.#written;
    if (this.#inMemory.size < IN_MEMORY) this.#inMemory.set(page, lines);
    else {
      this.#spilled = true;
      await this.db.query(
        sql`insert into export_pages (export_id, page, lines) values (${this.#id}, ${page}, ${lines})`,
      );
    }
    this.#written++;
    this.#changes.emit("change");
  }

  end(): void {
    this.#ended = true;
    this.#changes.emit("change");
  }

  async *read(): AsyncGenerator<Buffer> {
    for (let page = 0; ; page++) {
      while (page === this.#written && !this.#ended) await once(this.#changes, "change");
      if (page === this.#written) return;
      const lines = this.#inMemory.get(page) ?? (await this.#fetch(page));
      this.#inMemory.delete(page);
      yield lines;
    }
  }

  async close(): Promise<void> {
    if (!this.#spilled) return;
    const stale = firstIdAt(instant(Date.now() - STALE_MS));
    await this.db.query(sql`delete from export_pages where export_id = ${this.#id} or export_id < ${stale}`);
  }

  async #fetch(page: number): Promise<Buffer> {
    const [row] = await this.db.query<{ lines: Buffer }>(
      sql`select lines from export_pages where export_id = ${this.#id} and page = ${page}`,
    );
    // The table is unlogged, so a crash or a failover empties it.
    if (!row) throw new Outage("Postgres", "it has lost the pages of an export");
    return row.lines;
  }
}
