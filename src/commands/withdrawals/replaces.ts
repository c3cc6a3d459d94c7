import { z } from "@hono/zod-openapi";
import { QUOTING } from "../../access/caller.ts";
import { findAnswered } from "../../books/quotes/pruned.ts";
import type { Quote } from "../../books/quotes/quote.ts";
import { ReplacementItem, ReplacementRequest } from "../../books/quotes/quote.ts";
import * as quotes from "../../books/quotes/replace.ts";
import { withToken } from "../../books/quotes/token.ts";
import { BOUNDS } from "../../platform/bounds.ts";
import { byId } from "../../platform/collections.ts";
import { assertDefined } from "../../platform/errors.ts";
import { itemErrorOf, orRefusal, Refusal } from "../../platform/refusal.ts";
import { list, object, uuid } from "../../platform/schema/fields.ts";
import { validate } from "../../platform/schema/validate.ts";
import { withdrawal } from "../command.ts";
import { ANSWERS_WITH_QUOTE, shown } from "../quotes.ts";
import { coverOfQuote } from "./named.ts";

export const replaceQuote = withdrawal(
  {
    name: "replaceQuote",
    ...QUOTING,
    idempotencyKey: "required",
    params: object({ id: uuid }),
    body: ReplacementRequest,
  },
  {
    covers: coverOfQuote,
    makesDeals: true,
    mode: "prepared",
    run: async (tx, { params, body, arrival, signer }) =>
      shown(signer, await quotes.replaceQuote(tx, { id: params.id, changes: body }, arrival)),
    ...ANSWERS_WITH_QUOTE,
  },
);

type ItemError = ReturnType<typeof itemErrorOf>;

/** An item that cannot be read. Under the name `id`, its quote would change the fingerprints of stored keys. */
type Unreadable = ItemError & { quoteToCancel?: string | undefined };

const Named = z.looseObject({ id: uuid });

/** An item that cannot be read spoils no other. */
const replaceItem = z
  .unknown()
  .transform((item): z.output<typeof ReplacementItem> | Unreadable => {
    const read = orRefusal(() => validate(ReplacementItem, item));
    return read instanceof Refusal ? { ...itemErrorOf(read), quoteToCancel: Named.safeParse(item).data?.id } : read;
  })
  .openapi({ allOf: [{ $ref: "#/components/schemas/Replacement" }] });

function replaceOf(item: z.output<typeof replaceItem>): quotes.Replace | undefined {
  if ("id" in item) {
    const { id, ...changes } = item;
    return { id, changes };
  }
  const { status: _, code, detail, quoteToCancel, ...extra } = item;
  return quoteToCancel ? { id: quoteToCancel, changes: new Refusal(code, detail, extra) } : undefined;
}

export const replaceQuotes = withdrawal(
  {
    name: "replaceQuotes",
    ...QUOTING,
    idempotencyKey: "required",
    body: object({ replacements: list(replaceItem, BOUNDS.batch) }),
  },
  {
    covers: ({ body }) => ({
      counterpartyId: null,
      instrument: null,
      quoteIds: body.replacements.flatMap((item) => ("id" in item ? item.id : (item.quoteToCancel ?? []))),
    }),
    makesDeals: true,
    mode: "prepared",
    async run(tx, { body: { replacements }, arrival, signer }) {
      const replaces = replacements.map(replaceOf);
      const done = (
        await quotes.replaceQuotes(
          tx,
          replaces.filter((replace) => replace !== undefined),
          arrival,
        )
      ).values();
      const results = replacements.map((item, i): Quote | ItemError => {
        if (!replaces[i]) return item as ItemError;
        const result = assertDefined(done.next().value);
        return result instanceof Refusal ? itemErrorOf(result) : withToken(signer, result);
      });
      return { results };
    },
    toStored: ({ results }) => results.map((result) => ("id" in result ? result.id : result)),
    async replay(tx, stored, { signer }) {
      const issued = byId(
        await findAnswered(
          tx,
          stored.filter((item) => typeof item === "string"),
        ),
      );
      const show = (id: string) => withToken(signer, assertDefined(issued.get(id), "quote"));
      return { results: stored.map((item) => (typeof item === "string" ? show(item) : item)) };
    },
  },
);
