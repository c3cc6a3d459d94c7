import { hash } from "node:crypto";
import { COMMAND_LINE } from "../access/caller.ts";
import type { ReceiptPayload } from "../books/receipts/receipt.ts";
import { answerTrade } from "../books/trades/agreement.ts";
import { bookByDesk } from "../books/trades/by-desk.ts";
import { allocateTrade, closeTrade } from "../books/trades/change.ts";
import { findTrades, findVersion } from "../books/trades/store.ts";
import type { Trade } from "../books/trades/trade.ts";
import { claim, storeAnswer } from "../commands/idempotency.ts";
import { assertDefined } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { Refusal } from "../platform/refusal.ts";

// Books again the trades that a restore lost, each under its id as the desk's idempotency key. A trade that is in the
// books is never changed: a receipt shows one moment, and the desk may have changed the trade again since the restore.

/** One whose signature has been checked. A link's receipt has only a summary of its trade. */
export interface Receipt extends Pick<ReceiptPayload, "quote"> {
  trade: ReceiptPayload["trade"] & Partial<Trade>;
}

type Version = Pick<Trade, "id" | "version">;

/** What is stored under the key: the new trade, and the version that it was booked from. */
interface Rebooked {
  id: string;
  from: Version;
}

/** The same for every receipt of a trade, so that a later version's is a repeat too. */
const FINGERPRINT = hash("sha256", "rebook");

/** A trade that was rebooked, and lost again, still goes by the id that it had first. */
const firstIdOf = ({ trade }: Receipt) => String((trade.via === "desk" && trade.metadata?.rebookedFrom) || trade.id);

const byAge = (a: Version, b: Version) => Number(a.id > b.id) - Number(a.id < b.id) || a.version - b.version;

const stateOf = ({ status, quantity, price }: Receipt["trade"]) => `${status}, ${quantity} at ${price}`;

/** Takes the latest receipt of each trade, oldest trade first, and tells what became of each. */
export async function* rebook(postgres: Postgres, receipts: Receipt[]) {
  // An affirm or a dispute adds no version, and moves only the trade's time.
  const inOrder = receipts.toSorted(
    ({ trade: a }, { trade: b }) => byAge(a, b) || Date.parse(a.updatedAt) - Date.parse(b.updatedAt),
  );
  const latest = new Map(inOrder.map((receipt) => [firstIdOf(receipt), receipt]));
  for (const [id, receipt] of latest) {
    try {
      yield { id, result: await postgres.transaction((tx) => rebookOne(tx, receipt)), needsAttention: false };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      yield { id, result: `needs attention: ${error.message}`, needsAttention: true };
    }
  }
}

async function rebookOne(tx: Transaction, receipt: Receipt): Promise<string> {
  const { trade } = receipt;
  const firstId = firstIdOf(receipt);
  const [survivor] = await findTrades(tx, [trade.id, firstId]);
  if (survivor) {
    const then = survivor.id === trade.id && (await findVersion(tx, survivor, trade.version));
    if (!then || stateOf(then) !== stateOf(trade)) requireSameState(survivor, receipt);
    requireDisputeKept(survivor, receipt);
    return "is in the books";
  }

  const key = { owner: "desk", key: firstId, joined: null, fingerprint: FINGERPRINT };
  const earlier = await claim(tx, key).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(error.code, "The desk has used its id as the key of another call, which may have booked it.");
  });
  if (earlier) {
    const { id, from }: Rebooked = JSON.parse(earlier.answer);
    const successor = assertDefined((await findTrades(tx, [id]))[0]);
    if (byAge(trade, from) > 0) requireSameState(successor, receipt);
    requireDisputeKept(successor, receipt);
    return `was rebooked earlier, as ${id}`;
  }

  await requireLost(tx, receipt);
  const booked = await bookAsShown(tx, receipt);
  const rebooked: Rebooked = { id: booked.id, from: { id: trade.id, version: trade.version } };
  tx.write(storeAnswer(key, { refused: false, answer: JSON.stringify(rebooked) }));
  return `is rebooked as ${booked.id}: ${stateOf(booked)}, ${booked.agreement}`;
}

function requireSameState(kept: Trade, { trade }: Receipt): void {
  if (stateOf(kept) === stateOf(trade)) return;
  const detail = `Trade ${kept.id} is ${stateOf(kept)}, but version ${trade.version} in the receipt is ${stateOf(trade)}.`;
  throw new Refusal("wrong_state", detail);
}

/** Without its dispute, the trade would be settled with the rest of its balance. */
function requireDisputeKept(kept: Trade, { trade }: Receipt): void {
  if (trade.agreement !== "disputed" || kept.agreement !== "unconfirmed" || stateOf(kept) !== stateOf(trade)) return;
  throw new Refusal("wrong_state", `Trade ${kept.id} is unconfirmed, but the receipt shows that it was disputed.`);
}

/** A test copy of the database signs with the same key, and a deal can trade again if it is served before `restored`. */
async function requireLost(tx: Transaction, { trade }: Receipt): Promise<void> {
  const losses = await tx.query(sql`select from restores where ${trade.bookedAt} between since and restored_at`);
  if (losses.length === 0) {
    throw new Refusal("wrong_state", `It was booked at ${trade.bookedAt}, and no restore has lost that time.`);
  }
  const [other] = await tx.query<{ id: string }>(
    sql`select id from trades where quote_id = ${trade.quoteId} or order_id = ${trade.orderId}`,
  );
  if (other) throw new Refusal("wrong_state", `Its quote or order has since made trade ${other.id}.`);
}

/** A cancelled trade is booked and cancelled, so that an earlier receipt cannot bring it back. A dispute stands. */
async function bookAsShown(tx: Transaction, receipt: Receipt): Promise<Trade> {
  const { trade, quote } = receipt;
  const reason = `Rebooked from the receipt of trade ${trade.id}, which a restore lost`;
  const wanted = {
    ...trade,
    reason,
    deskReference: trade.deskReference ?? quote?.reference ?? null,
    metadata: { ...trade.metadata, rebookedFrom: firstIdOf(receipt) },
    corrects: trade.corrects ? await presentIdOf(tx, trade.corrects) : null,
    override: true,
  };
  let booked = await bookByDesk(tx, wanted, COMMAND_LINE);
  const { allocations = [], status } = trade;
  if (allocations.length > 0) booked = await allocateTrade(tx, booked.id, { version: 1, allocations }, COMMAND_LINE);
  if (status !== "booked") booked = await closeTrade(tx, booked.id, status, { reason }, COMMAND_LINE);
  if (trade.agreement !== "disputed") return booked;
  const dispute = { agreement: "disputed", version: booked.version, reason: trade.agreementReason ?? null } as const;
  return answerTrade(tx, booked, dispute, COMMAND_LINE);
}

/** Null for a trade that is lost, and not rebooked. */
async function presentIdOf(tx: Transaction, id: string): Promise<string | null> {
  const [found] = await tx.query<{ id: string }>(sql`
    select id::text from trades where id = ${id}
    union all select answer::json ->> 'id' from idempotency_keys
    where owner = 'desk' and key = ${id} and fingerprint = decode(${FINGERPRINT}, 'hex')`);
  return found?.id ?? null;
}
