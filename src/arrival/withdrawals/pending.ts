import { z } from "@hono/zod-openapi";
import type { Caller } from "../../access/caller.ts";
import { priceNamed } from "../../books/prices/price.ts";
import type { Page, PageQuery } from "../../platform/schema/paging.ts";
import { page } from "../../platform/schema/paging.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { instant } from "../../platform/time.ts";
import type { WithdrawalRecords } from "./records.ts";

export const PendingWithdrawalSchema = z
  .object({
    id: z.string().openapi({ description: "Of its record in Redis." }),
    status: z.literal("pending"),
    operation: z.string().nullable().openapi({ description: "The route that it came by.", example: "cancelQuotes" }),
    actor: z.string().nullable().openapi({ description: "The credential that sent it." }),
    counterpartyId: shape.counterpartyId.nullable().openapi({ description: "Null for all." }),
    instrument: shape.terms.instrument.nullable().openapi({ description: "Null for all." }),
    quoteIds: z.array(shape.id).nullable().openapi({ description: "If it covers only these." }),
    requestId: shape.id.nullable().openapi({ description: "If it covers only the answers to this." }),
    prices: z
      .array(z.object({ counterpartyId: shape.counterpartyId, instrument: shape.terms.instrument }))
      .nullable()
      .openapi({ description: "If it is a tick, and covers only these." }),
    receivedAt: shape.time,
    ageSeconds: z.number().openapi({ example: 12.5 }),
    lastError: z.string().nullable().openapi({ description: "Why a worker last failed to carry it out." }),
  })
  .openapi("PendingWithdrawal");

type PendingWithdrawal = z.output<typeof PendingWithdrawalSchema>;

/** The recorded withdrawals that are not done, in their order of arrival. `after` is a stamp. */
export async function listPendingWithdrawals(
  records: WithdrawalRecords,
  { after = -1, limit }: PageQuery<number>,
): Promise<Page<PendingWithdrawal>> {
  const waiting = (await records.all()).filter(({ stamp }) => stamp > after).sort((a, b) => a.stamp - b.stamp);
  const { data, next } = page(waiting.slice(0, limit + 1), limit, ({ stamp }) => String(stamp));
  const details = await records.details(data.map(({ id }) => id));
  const shown = data.map(({ id, cover, receivedAt = 0 }, i): PendingWithdrawal => {
    const request = details[i]?.request as { command?: string; caller?: Caller } | null;
    return {
      id,
      status: "pending",
      operation: request?.command ?? null,
      actor: request?.caller?.credentialId ?? null,
      counterpartyId: cover.counterpartyId ?? null,
      instrument: cover.instrument ?? null,
      quoteIds: cover.quoteIds ?? null,
      requestId: cover.groupId ?? null,
      prices: cover.tick?.prices.map(priceNamed) ?? null,
      receivedAt: instant(receivedAt),
      ageSeconds: Math.max(0, Date.now() - receivedAt) / 1000,
      lastError: details[i]?.lastError ?? null,
    };
  });
  return { data: shown, next };
}
