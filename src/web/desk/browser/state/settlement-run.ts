import {
  type Balance,
  type CallOptions,
  type Firmquote,
  OutcomeUnknownError,
  type Problem,
  RefusedError,
  type Settlement,
} from "../../../../client/index.ts";
import { sum } from "../text/numbers.ts";
import { Cell } from "./cell.ts";
import { PartlySettled } from "./shortfall.ts";
import { Shelf } from "./storage.ts";
import { readUnsettled } from "./unsettled.ts";

// A run is one decision, and a settlement for each of its balances. The tab keeps the balances and each result, and the
// library keeps the settlements that are on their way. So after a reload the run still knows which ones it made itself.

/** A browser has six connections to a host, and the feed and Halt need theirs. */
const AT_ONCE = 3;

export type Planned = Pick<Balance, "counterpartyId" | "currency" | "trades" | "net" | "amount">;

export interface Run {
  /** As the preview showed them. */
  balances: Planned[];
  /** Those with more trades than one settlement takes, which it leaves. */
  tooLarge: Planned[];
  /** The cut-off, if there is one. */
  to: string | undefined;
  /** No trade that the preview counted was booked at this time or later. */
  until: string | undefined;
  reference: string | null;
}

/** `changed` and `refused` settled nothing. */
export type Result =
  { status: "settled"; id: string } | { status: "changed" } | { status: "refused"; problem: Problem };

type Owed = Pick<Balance, "counterpartyId" | "currency">;

export const keyOf = ({ counterpartyId, currency }: Owed) => `${counterpartyId} ${currency}`;

/** By form. */
export const unfinishedRuns = new Shelf<true>("unfinished run");
const runs = new Shelf<Run>("run");
const results = new Shelf<Result>("run result");

/** This tab's run, until its results are put away. They are by balance. */
export const lastRun = new Cell({ run: runs.get("last"), results: new Map(results.entries()) });

export function clearRun(): void {
  runs.clear();
  results.clear();
  lastRun.set({ run: undefined, results: new Map() });
}

export function saveRun(form: string, run: Run): void {
  clearRun();
  runs.put("last", run);
  unfinishedRuns.put(form, true);
  lastRun.set({ ...lastRun.value, run });
}

let isRedrawDue = false;

/** Drawing the table anew for every result would take longer than settling. */
function redrawSoon(): void {
  if (isRedrawDue) return;
  isRedrawDue = true;
  setTimeout(() => {
    isRedrawDue = false;
    lastRun.set({ ...lastRun.value });
  }, 200);
}

interface RunOptions extends CallOptions {
  /** Whether to send again what is old, or was sent under another key. */
  adopt: boolean;
  onProgress(): void;
}

/** Carries out what is left of the saved run. A balance that is refused stops no other. */
export async function finishRun(client: Firmquote, form: string, { signal, adopt, onProgress }: RunOptions) {
  const { run, results: known } = lastRun.value;
  if (!run) throw new Error("The run was not kept.");

  function record(balance: Owed, result: Result) {
    results.put(keyOf(balance), result);
    known.set(keyOf(balance), result);
    redrawSoon();
    onProgress();
  }

  const { changes, skipped } = await client.resume({ signal, adopt: () => adopt });
  let failure: unknown = skipped.length > 0 ? "It was not sent again." : undefined;
  for (const change of changes) {
    const result = change.status === "done" ? settled(change.answer as Settlement) : refused(change.error);
    if (result) record(change.request.body as Owed, result);
    else if (change.status !== "done") failure = change.error;
  }

  const waiting = run.balances.filter((balance) => !known.has(keyOf(balance))).values();
  async function work(run: Run) {
    for (const balance of waiting) {
      if (failure) return;
      try {
        record(balance, await settle(client, run, balance, { signal }));
      } catch (error) {
        const result = refused(error);
        if (result) record(balance, result);
        else failure = error;
      }
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, () => work(run)));
  if (failure) throw failure instanceof OutcomeUnknownError ? failure : new OutcomeUnknownError(failure);

  unfinishedRuns.delete(form);
  const done = [...known.values()].filter(({ status }) => status === "settled").length;
  const count = run.balances.length + run.tooLarge.length;
  if (done < count) throw new PartlySettled(done, count);
}

/** Settles the trades that the preview counted, if they still come to its sum. Newer ones are left. */
async function settle(client: Firmquote, { until, reference }: Run, balance: Planned, options: CallOptions) {
  const { counterpartyId, currency } = balance;
  const trades = await readUnsettled(client, { counterpartyId, currency, to: until }, balance.trades, options);
  if (trades.length < balance.trades || sum(trades.map(({ payment }) => payment)) !== balance.net) return CHANGED;
  return settled(await client.createSettlement({ counterpartyId, currency, trades, reference }, options));
}

const CHANGED: Result = { status: "changed" };

const settled = ({ id }: Settlement): Result => ({ status: "settled", id });

/** Nothing if the error says nothing of the balance: there was no answer, or it is the key that was refused. */
function refused(error: unknown): Result | undefined {
  if (!(error instanceof RefusedError) || error.code === "unauthorized" || error.code === "forbidden") return undefined;
  return error.problem.trades ? CHANGED : { status: "refused", problem: error.problem };
}
