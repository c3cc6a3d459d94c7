import Big from "big.js";
import { type Decimal, format } from "../../platform/decimal.ts";
import { idAt } from "../../platform/ids.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { type FieldError, invalid, Refusal } from "../../platform/refusal.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import { freeCredit } from "../limits/counterparties.ts";
import { lockCounterparties } from "../limits/ledger.ts";
import { lockTrades, supersede } from "../trades/store.ts";
import { paymentOf, type Trade } from "../trades/trade.ts";
import { type NewSettlement, type Settlement, withAmount } from "./settlement.ts";
import { insertSettlement } from "./store.ts";

/** Trades are written this many to a statement, and the edge serves other requests in between. */
const CHUNK = 500;
/** In the text of a refusal. */
const MAX_NAMED = 20;

/** Settles every trade at the version named, or none. */
export async function settle(tx: Transaction, request: NewSettlement, actor: string): Promise<Settlement> {
  const { counterpartyId, currency, reference } = request;
  const trades = await lockNamed(tx, request);
  const now = await tx.run(NOW);
  const id = idAt(now);
  const net = sum(trades.map(paymentOf));
  const tradeCount = trades.length;
  const settlement = withAmount({ id, counterpartyId, currency, tradeCount, net, reference, createdAt: now });

  for (let i = 0; i < trades.length; i += CHUNK) {
    const revisions = trades.slice(i, i + CHUNK).map((before) => {
      const changes = {
        status: "settled",
        updatedAt: now,
        changeReason: null,
        settlementId: id,
        override: false,
      } as const;
      return { before, after: { ...before, ...changes, version: before.version + 1 } };
    });
    const events = revisions.map(({ after }) => eventOf("trade.settled", after, actor));
    await tx.pipeline(...supersede(revisions), ...appendEvents(now, events));
  }
  // Last, so that the counterparty's accepts wait for its row only while this commits. No position moves.
  await tx.run(lockCounterparties([counterpartyId]));
  tx.write(
    freeCredit(counterpartyId, currency, sum(trades.map(({ notional }) => notional))),
    insertSettlement(settlement),
    ...appendEvents(now, [eventOf("settlement.created", settlement, actor)]),
  );
  return settlement;
}

const sum = (amounts: Decimal[]) => format(amounts.reduce((total, amount) => total.plus(amount), Big(0)));

/** Locks the trades, and refuses unless each is named once, fits the settlement, and can be settled at the version named. */
async function lockNamed(tx: Transaction, { counterpartyId, currency, trades: named }: NewSettlement) {
  const versions = new Map(named.map(({ id, version }) => [id, version]));
  const trades = await lockTrades(tx, [...versions.keys()], counterpartyId, currency);

  const unclaimed = new Set(trades.map(({ id }) => id));
  const fitting = new Set(unclaimed);
  const errors = named.flatMap(({ id }, i): FieldError[] => {
    if (unclaimed.delete(id)) return [];
    const fault = fitting.has(id) ? "is given twice" : `is no trade of ${counterpartyId} in ${currency}`;
    return [{ path: `trades.${i}.id`, message: `${fault}: ${id}` }];
  });
  if (errors.length > 0) throw invalid(...errors.slice(0, MAX_NAMED));

  const stopping = trades.filter((trade) => unsettleable(trade) || trade.version !== versions.get(trade.id));
  if (stopping.length > 0) throw conflictWith(stopping);
  return trades;
}

/** The state that keeps a trade from being settled at any version, if it is in one. */
const unsettleable = ({ status, agreement }: Trade) =>
  status === "booked" ? agreement === "disputed" && agreement : status;

function conflictWith(trades: Trade[]): Refusal {
  const named = trades
    .slice(0, MAX_NAMED)
    .map((trade) => `${trade.id} is ${unsettleable(trade) || `at version ${trade.version}`}`);
  const more = trades.length > MAX_NAMED ? `, and ${trades.length - MAX_NAMED} more have changed` : "";
  return new Refusal(
    trades.some(unsettleable) ? "wrong_state" : "version_conflict",
    `Nothing was settled: ${named.join(", ")}${more}.`,
    { trades: trades.map(({ id, version, status, agreement }) => ({ id, version, status, agreement })) },
  );
}
