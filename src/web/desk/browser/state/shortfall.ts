import type { PriceResult, Quote, ReplaceError } from "../../../../client/index.ts";

/** Of one item of a tick, or of a batch replace. */
export type ItemResult = PriceResult | Quote | ReplaceError;

/** A tick or a batch replace was answered, but not every item of it stands. */
export class Shortfall {
  readonly refused: Extract<ItemResult, { status: "error" }>[];
  readonly superseded: number;
  readonly count: number;

  static of(answer: unknown): Shortfall | undefined {
    const shortfall = new Shortfall((answer as { results?: ItemResult[] } | undefined)?.results ?? []);
    return shortfall.done < shortfall.count ? shortfall : undefined;
  }

  private constructor(results: ItemResult[]) {
    this.refused = results.filter((result) => result.status === "error");
    this.superseded = results.filter(({ status }) => status === "superseded").length;
    this.count = results.length;
  }

  get done(): number {
    return this.count - this.refused.length - this.superseded;
  }
}

/** A run of settlements came to its end, and left some of its balances. */
export class PartlySettled extends Error {
  constructor(
    readonly settled: number,
    count: number,
  ) {
    super(`This run settled ${settled} of ${count}. Under Close of day, “Settle all” says why it left the others.`);
  }
}
