// A partner's integration on the client library. Try it under faults:
//
//   npx firmquote sandbox -- npx tsx partner.ts
//
// To make it yours, replace `readTasks` with your own source of decisions, and the files with your database.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Firmquote, type Quote, RefusedError, type Side, type Trade } from "firmquote/client";
import { fileStore } from "firmquote/client/file-store";

type Terms = { reference: string; instrument: string; side: Side; quantity: string; currency: string };
type Task = Terms & ({ kind: "accept" } | { kind: "order"; price: string; expiresAt: string });
type Book = { reconciledAt: number; trades: Record<string, Trade>; refused: Record<string, string> };

const { FIRMQUOTE_URL: url = "", FIRMQUOTE_KEY: key = "", FIRMQUOTE_STATE: folder = "state" } = process.env;
mkdirSync(join(folder, "receipts"), { recursive: true });

// The client repeats each call until its answer is final, and stores each accept and order before it sends it.
const client = new Firmquote({ url, key, store: fileStore(join(folder, "intents")) });

const book: Book = existsSync(join(folder, "book.json"))
  ? JSON.parse(readFileSync(join(folder, "book.json"), "utf8"))
  : { reconciledAt: 0, trades: {}, refused: {} };
/** The latest quote for each instrument and side. */
const quotes = new Map<string, Quote>();
const ordered = new Set<string>();

const marketOf = ({ instrument, side }: Quote | Task) => `${instrument} ${side}`;

async function readTasks(): Promise<Task[]> {
  const headers = { authorization: `Bearer ${key}` };
  try {
    const response = await fetch(`${url}/sandbox/tasks`, { headers, signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return (await response.json()).data;
  } catch (error) {
    console.error(`Cannot read the tasks, and will try again: ${error}`);
    return [];
  }
}

/** A crash leaves the old file or the new one, never half of one. */
function save(name: string, text: string): void {
  writeFileSync(join(folder, "draft"), text, { flush: true });
  renameSync(join(folder, "draft"), join(folder, name));
}

/** Only a copy from before proves what was agreed, so none is overwritten, and each has the keys that check it. */
async function keepReceipt(id: string, version: number): Promise<void> {
  const name = `receipts/${id}.${version}.json`;
  if (existsSync(join(folder, name))) return;
  const receipt = await client.getReceipt(id, { version });
  save(name, JSON.stringify({ receipt, ...(await client.getReceiptKeys()) }));
}

/** News of a trade comes by several routes and in any order. The higher version wins, then the later update. */
async function keep(trade: Trade): Promise<void> {
  for (let version = 1; version <= trade.version; version++) await keepReceipt(trade.id, version);
  const kept = book.trades[trade.id];
  if (kept && (trade.version === kept.version ? trade.updatedAt <= kept.updatedAt : trade.version < kept.version))
    return;
  book.trades[trade.id] = trade;
  save("book.json", JSON.stringify(book));
}

/** The stream reconnects by itself, and misses nothing from the first `onConnected` on. */
async function follow(onConnected: () => void): Promise<void> {
  const onState = (state: string) => state === "connected" && onConnected();
  for await (const { type, data } of client.streamEvents({ after: "now", onState })) {
    if (type === "quote.issued") quotes.set(marketOf(data), data);
    else if (type.startsWith("trade.")) await keep(data as Trade);
  }
}

/** Catches up on what happened while this program was not running. */
async function reconcile(): Promise<void> {
  const startedAt = client.serverTime();
  // A change shows only once it is committed, so go back a little further than the last look.
  for await (const trade of client.listTrades({ updatedFrom: new Date(Math.max(0, book.reconciledAt - 300_000)) })) {
    await keep(trade);
  }
  book.reconciledAt = startedAt;
  for await (const quote of client.listQuotes({ status: "open" })) {
    if (!quotes.has(marketOf(quote))) quotes.set(marketOf(quote), quote);
  }
}

async function carryOut(task: Task): Promise<void> {
  const { reference, quantity } = task;
  if (ordered.has(reference) || Object.values(book.trades).some((it) => it.counterpartyReference === reference)) return;

  if (task.kind === "order") {
    // The task's reference is the key, so a task makes one order however often this runs.
    const { kind, ...terms } = task;
    await client.order(terms, { idempotencyKey: reference }).submit();
    ordered.add(reference);
    return;
  }
  const quote = quotes.get(marketOf(task));
  if (!quote?.token) return;
  // This takes any price. Check `quote.price` against your limit here, as a decimal, since an accept is binding.
  quotes.delete(marketOf(task));
  // Only after a rejection, which is final, does the next round try this task on a newer price.
  const outcome = await client.accept(quote.token, { quantity, reference });
  if (outcome.status === "accepted") await keep(outcome.trade);
}

/** A refusal is final, so its task waits for a person. Any other error, or a key that fails, stops the program. */
function setAside({ reference }: Task, error: unknown): void {
  if (!(error instanceof RefusedError) || ["unauthorized", "forbidden"].includes(error.code)) throw error;
  console.error(`${reference} needs a person to look at it: ${error.message}`);
  book.refused[reference] = error.message;
  save("book.json", JSON.stringify(book));
}

async function main(): Promise<void> {
  // First finish what a crash cut short: until its outcome is known, a task must not be tried again.
  const { accepts, skipped } = await client.resume();
  if (skipped.length > 0 || accepts.some(({ status }) => status === "unknown")) {
    throw new Error("An earlier decision has no outcome yet. Check FIRMQUOTE_KEY, and see docs/client.md.");
  }
  await new Promise<void>((onConnected) => void follow(onConnected));
  await reconcile();

  while (true) {
    for (const task of await readTasks()) {
      if (!Object.hasOwn(book.refused, task.reference)) await carryOut(task).catch((error) => setAside(task, error));
    }
    await sleep(500);
  }
}

void main();
