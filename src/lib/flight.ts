import { hash } from "node:crypto";
import type pg from "pg";
import utils from "pg/lib/utils.js";
import { certain } from "./errors.ts";

export interface Statement {
  text: string;
  values?: unknown[];
  /** Whether the connection keeps its plan. */
  prepared?: boolean;
}

interface Column {
  name: string;
  parse(text: string): unknown;
}

/** A statement as a connection knows it. Its columns are known once it has run. */
interface Plan {
  name: string;
  columns?: Column[];
}

interface Leg {
  text: string;
  values: (string | Buffer | null)[];
  plan: Plan;
  rows: (string | null)[][];
}

const plansByClient = new WeakMap<pg.ClientBase, Map<string, Plan>>();

/**
 * Runs statements in order, in one round trip, and gives the rows of each. If one fails, Postgres skips the rest.
 * pg's own pipeline has every statement described and answered apart, which costs more than running ours does.
 */
export async function fly(client: pg.ClientBase, statements: Statement[]): Promise<object[][]> {
  const plans = plansByClient.get(client) ?? new Map<string, Plan>();
  plansByClient.set(client, plans);
  const legs = statements.map(({ text, values = [], prepared }): Leg => {
    if (prepared && !plans.has(text)) plans.set(text, { name: `firmquote_${hash("sha256", text, "base64url")}` });
    const plan = prepared ? certain(plans.get(text)) : { name: "" };
    return { text, values: values.map((value) => utils.prepareValue(value)), plan, rows: [] };
  });
  await new Promise<void>((resolve, reject) => {
    client.query(new Flight(client, legs, (error) => (error ? reject(error) : resolve())));
  });
  return legs.map(({ plan, rows }) => rows.map((fields) => toObject(certain(plan.columns), fields)));
}

function toObject(columns: Column[], fields: (string | null)[]): object {
  const row: Record<string, unknown> = {};
  columns.forEach(({ name, parse }, i) => {
    const text = fields[i] ?? null;
    row[name] = text === null ? null : parse(text);
  });
  return row;
}

/** pg calls these methods, as it does those of pg-cursor. It wraps `callback` in its time-out. Hence pg is pinned. */
class Flight implements pg.Submittable {
  #done = 0;
  #described: Column[] = [];

  constructor(
    private readonly client: pg.ClientBase,
    private readonly legs: Leg[],
    readonly callback: (error?: Error) => void,
  ) {}

  submit(connection: pg.Connection): void {
    connection.stream.cork();
    for (const { text, values, plan } of this.legs) {
      const { name, columns } = plan;
      if (!columns) {
        // A flight that failed may have got as far as preparing it.
        if (name) connection.close({ type: "S", name }, true);
        connection.parse({ name, text, types: [] }, true);
      }
      connection.bind({ statement: name, values }, true);
      if (!columns) connection.describe({ type: "P" }, true);
      connection.execute(null, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    this.#described = fields.map(({ name, dataTypeID }) => ({ name, parse: this.client.getTypeParser(dataTypeID) }));
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    certain(this.legs[this.#done]).rows.push(fields);
  }

  handleCommandComplete(): void {
    certain(this.legs[this.#done++]).plan.columns ??= this.#described;
    this.#described = [];
  }

  handleReadyForQuery(): void {
    this.callback();
  }

  handleError(error: Error): void {
    this.callback(error);
  }
}
