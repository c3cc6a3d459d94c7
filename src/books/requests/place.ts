import type { z } from "@hono/zod-openapi";
import { idAt } from "../../platform/ids.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { expiryOf } from "../../platform/schema/lifetime.ts";
import { addSeconds } from "../../platform/time.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import { refuseIfBlocked } from "../limits/check.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseTooMuchInterest } from "../limits/interest.ts";
import { findLookalikes, refuseLookalike } from "../limits/symbols.ts";
import { insertGroup } from "../quotes/groups.ts";
import { findHalted } from "../quotes/halts.ts";
import type { NewRequestBody, QuoteRequest } from "./request.ts";
import { insertRequest } from "./store.ts";

const DEFAULT_TTL_SECONDS = 300;

type NewRequest = z.output<typeof NewRequestBody> & Pick<QuoteRequest, "counterpartyId">;

export async function placeRequest(tx: Transaction, wanted: NewRequest, actor: string): Promise<QuoteRequest> {
  const { counterpartyId, instrument, side, quantity, currency, reference } = wanted;
  await refuseTooMuchInterest(tx, counterpartyId);
  const [isHalted, [counterparty], lookalikes, now] = await tx.pipeline(
    findHalted([wanted]),
    findCounterparties([counterpartyId]),
    findLookalikes([instrument], counterpartyId),
    NOW,
  );
  refuseLookalike(lookalikes, instrument);
  const expiresAt =
    (wanted.ttlSeconds ?? wanted.expiresAt) ? expiryOf(wanted, now) : addSeconds(now, DEFAULT_TTL_SECONDS);
  refuseIfBlocked({ halted: isHalted(wanted), suspended: counterparty?.suspended }, wanted, { counterparty });

  const request: QuoteRequest = {
    id: idAt(now),
    status: "open",
    counterpartyId,
    instrument,
    side,
    quantity,
    currency,
    reference,
    createdAt: now,
    expiresAt,
    tradeId: null,
    reason: null,
    quotes: [],
  };
  tx.write(
    insertGroup(request.id),
    insertRequest(request),
    ...appendEvents(now, [eventOf("request.placed", request, actor)]),
  );
  return request;
}
