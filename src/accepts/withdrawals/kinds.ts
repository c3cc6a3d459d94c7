import type { Scope } from "../../books/quotes/gate.ts";
import { startHalt } from "../../books/quotes/halts.ts";
import { beginMassCancel } from "../../books/quotes/mass-cancel.ts";
import type { Quote, Replacement } from "../../books/quotes/quote.ts";
import { replaceQuote } from "../../books/quotes/replace.ts";
import { findQuotes } from "../../books/quotes/store.ts";
import { withToken } from "../../books/quotes/token.ts";
import type { Arrival } from "../../books/quotes/withdraw.ts";
import { cancelQuote } from "../../books/quotes/withdraw.ts";
import type { Caller } from "../../platform/caller.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Change } from "../../platform/http/change.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Signer } from "../../platform/signer.ts";
import type { Cover } from "./records.ts";

// What each kind of withdrawal covers and does. An edge runs these, and so does a worker that finishes one for it.

/** A withdrawal as its route checked it. */
export interface Sent<Params, Body> {
  caller: Caller;
  params: Params;
  body: Body;
}

export interface Kind<Params, Body> extends Change<Sent<Params, Body> & { arrival: Arrival }, unknown, unknown> {
  /** Of its success. */
  status: number;
  cover(sent: Sent<Params, Body>): Cover;
}

type ById = { id: string };
type Filter = Partial<Scope>;

/** What the first transaction of a mass cancel or a halt stores under its key. Its answer is known only later. */
export interface Begun {
  massCancel: number;
  /** The halt's. */
  id?: string;
}

const scopeOf = ({ counterpartyId = null, instrument = null }: Filter): Scope => ({ counterpartyId, instrument });

/** A counterparty's withdrawal covers only its own quotes. */
const oneQuote = ({ caller, params }: Sent<ById, unknown>): Cover => ({
  ...scopeOf({ counterpartyId: caller.counterpartyId }),
  quoteIds: [params.id],
});

export function withdrawalKinds(signer: Signer) {
  /** For an answer that is a quote: only its id is stored, since a token never is. */
  const showsQuote = {
    toStored: (quote: Quote) => quote.id,
    replay: async (tx: Transaction, id: string) =>
      withToken(signer, assertDefined((await tx.run(findQuotes([id])))[0], "quote")),
  };

  return {
    cancelQuote: kind<ById, unknown>({
      status: 200,
      mode: "prepared",
      cover: oneQuote,
      apply: async (tx, { params, arrival }) => withToken(signer, await cancelQuote(tx, params.id, arrival)),
      ...showsQuote,
    }),
    replaceQuote: kind<ById, Replacement>({
      status: 201,
      mode: "prepared",
      cover: oneQuote,
      apply: async (tx, { params, body, arrival }) =>
        withToken(signer, await replaceQuote(tx, params.id, body, arrival)),
      ...showsQuote,
    }),
    cancelQuotes: kind<undefined, Filter>({
      status: 200,
      cover: ({ body }) => scopeOf(body),
      apply: async (tx, { body, arrival }): Promise<Begun> => ({
        massCancel: await beginMassCancel(tx, scopeOf(body), arrival),
      }),
    }),
    startHalt: kind<undefined, Filter & { reason: string }>({
      status: 201,
      cover: ({ body }) => scopeOf(body),
      apply: (tx, { body, arrival }): Promise<Begun> => startHalt(tx, scopeOf(body), body.reason, arrival),
    }),
  };
}

const kind = <Params, Body>(definition: Kind<Params, Body>) => definition;

export type Kinds = ReturnType<typeof withdrawalKinds>;
