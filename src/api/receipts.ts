import { z } from "@hono/zod-openapi";
import { LINK_ROLES } from "../access/caller.ts";
import { findCounterparties } from "../books/limits/counterparties.ts";
import { asIssued } from "../books/quotes/quote.ts";
import { findQuotes } from "../books/quotes/store.ts";
import { listReceiptKeys, ReceiptKeysSchema, signingKey } from "../books/receipts/keys.ts";
import { ReceiptPayloadSchema, signReceipt } from "../books/receipts/receipt.ts";
import { findVersion } from "../books/trades/store.ts";
import { shownTo, visibleTrade } from "../books/trades/visible.ts";
import type { Cipher } from "../platform/cipher.ts";
import { assertDefined } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid, wholeNumber } from "../platform/schema/fields.ts";
import type { Api } from "./http/api.ts";
import { NO_FIELDS } from "./http/input.ts";
import { PARTIES } from "./http/scheduler.ts";

const tag = "Trades";

interface Needs {
  postgres: Postgres;
  cipher: Cipher;
  deskName: string;
  publicUrl(): string;
}

export function receiptRoutes(api: Api, { postgres, cipher, deskName, publicUrl }: Needs): void {
  api.app.openAPIRegistry.register("ReceiptPayload", ReceiptPayloadSchema);

  api.read(
    {
      name: "getReceipt",
      tag,
      summary: "Get a signed receipt for a trade",
      description: "It is signed now, and says what the books say now. Keep it, with the keys that check it.",
      method: "get",
      path: "/v1/trades/{id}/receipt",
      roles: ["desk", "ops", "counterparty", ...LINK_ROLES],
      params: object({ id: uuid }),
      query: object({
        version: wholeNumber(1, 2 ** 31 - 1)
          .optional()
          .openapi({ description: "By default, the latest." }),
      }),
      answers: {
        200: z.object({
          receipt: z.string().openapi({ description: "A compact JWS of a `ReceiptPayload`, signed with Ed25519." }),
        }),
      },
    },
    async ({ params, query, caller }) => {
      const latest = await visibleTrade(postgres, caller, params.id);
      const trade = found(
        await findVersion(postgres, latest, query.version ?? latest.version),
        "version of this trade",
      );
      const [counterparty] = await postgres.run(findCounterparties([trade.counterpartyId]));
      const [quote] = trade.quoteId ? await postgres.run(findQuotes([trade.quoteId])) : [];
      const payload = {
        iss: publicUrl(),
        deskName,
        counterpartyName: assertDefined(counterparty, "counterparty").name,
        trade: shownTo(caller, trade),
        quote: quote ? asIssued(quote) : null,
      };
      return { receipt: await signReceipt(payload, await signingKey(postgres, cipher)) };
    },
  );

  api.read(
    {
      name: "getReceiptKeys",
      tag,
      summary: "Get every public key that has signed receipts",
      method: "get",
      path: "/v1/receipt-keys",
      roles: [],
      query: NO_FIELDS,
      partyOf: () => PARTIES.page("receipt keys"),
      answers: { 200: ReceiptKeysSchema },
      problems: ["unavailable"],
    },
    () => listReceiptKeys(postgres),
  );
}
