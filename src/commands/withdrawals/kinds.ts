import type { Caller } from "../../access/caller.ts";
import { itemErrorOf } from "../../api/http/problem.ts";
import type { Cover } from "../../arrival/withdrawals/records.ts";
import type { Scope } from "../../books/quotes/gate.ts";
import { startHalt } from "../../books/quotes/halts.ts";
import { beginMassCancel } from "../../books/quotes/mass-cancel.ts";
import { findAnswered } from "../../books/quotes/pruned.ts";
import type { Quote, Replacement } from "../../books/quotes/quote.ts";
import { replaceQuote, replaceQuotes } from "../../books/quotes/replace.ts";
import { withToken } from "../../books/quotes/token.ts";
import { type Arrival, cancelQuote, declineQuote } from "../../books/quotes/withdraw.ts";
import { withdrawRequest } from "../../books/requests/end.ts";
import { byId } from "../../platform/collections.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Signer } from "../../platform/signer.ts";
import type { Change } from "../run.ts";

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
type Reasoned = { reason: string | null };
/** An item of a batch of replaces, or why it could not be read. */
export type ReplaceItem = (Replacement & ById) | ItemError;
type ItemError = ReturnType<typeof itemErrorOf>;
type Filter = Partial<Scope>;

/** What the first transaction of a mass cancel or a halt stores under its key. Its answer is known only later. */
export interface Begun {
  massCancel: number;
  /** The halt's. */
  id?: string;
}

const scopeOf = ({ counterpartyId = null, instrument = null }: Filter): Scope => ({ counterpartyId, instrument });

/** A quote, or the group of a request. A counterparty's withdrawal covers only its own quotes. */
const namedInPath = ({ caller, params }: Sent<ById, unknown>): Cover => ({
  ...scopeOf({ counterpartyId: caller.counterpartyId }),
  ids: [params.id],
});

const readable = (items: ReplaceItem[]) => items.filter((item) => "id" in item);

export function withdrawalKinds(signer: Signer) {
  /** For an answer that is a quote: only its id is stored, since a token never is. */
  const showsQuote = {
    toStored: (quote: Quote) => quote.id,
    replay: async (tx: Transaction, id: string) =>
      withToken(signer, assertDefined((await findAnswered(tx, [id]))[0], "quote")),
  };

  const endsRequest = (status: "declined" | "cancelled") =>
    kind<ById, Reasoned>({
      status: 200,
      cover: namedInPath,
      apply: (tx, { caller, params, body: { reason }, arrival }) =>
        withdrawRequest(tx, params.id, caller.counterpartyId, { status, reason }, arrival),
    });

  return {
    cancelQuote: kind<ById, unknown>({
      status: 200,
      mode: "prepared",
      cover: namedInPath,
      apply: async (tx, { params, arrival }) => withToken(signer, await cancelQuote(tx, params.id, arrival)),
      ...showsQuote,
    }),
    replaceQuote: kind<ById, Replacement>({
      status: 201,
      mode: "prepared",
      cover: namedInPath,
      apply: async (tx, { params, body, arrival }) =>
        withToken(signer, await replaceQuote(tx, { id: params.id, changes: body, arrival })),
      ...showsQuote,
    }),
    replaceQuotes: kind<undefined, { replacements: ReplaceItem[] }>({
      status: 200,
      mode: "prepared",
      cover: ({ body }) => ({ ...scopeOf({}), ids: readable(body.replacements).map(({ id }) => id) }),
      async apply(tx, { body: { replacements }, arrival }) {
        const replaces = readable(replacements).map(({ id, ...changes }) => ({ id, changes, arrival }));
        const done = (await replaceQuotes(tx, replaces, { cancelBlocked: true })).values();
        const show = (result: Quote | Refusal) =>
          result instanceof Refusal ? itemErrorOf(result) : withToken(signer, result);
        return { results: replacements.map((item) => ("id" in item ? show(assertDefined(done.next().value)) : item)) };
      },
      toStored: ({ results }: { results: (Quote | ItemError)[] }) =>
        results.map((result) => ("id" in result ? result.id : result)),
      async replay(tx, stored: (string | ItemError)[]) {
        const ids = stored.filter((item) => typeof item === "string");
        const quotes = byId(await findAnswered(tx, ids));
        const show = (id: string) => withToken(signer, assertDefined(quotes.get(id), "quote"));
        return { results: stored.map((item) => (typeof item === "string" ? show(item) : item)) };
      },
    }),
    declineQuote: kind<ById, Reasoned>({
      status: 200,
      cover: namedInPath,
      apply: async (tx, { caller, params, body, arrival }) =>
        withToken(signer, await declineQuote(tx, params.id, caller.counterpartyId, body.reason, arrival)),
      ...showsQuote,
    }),
    declineRequest: endsRequest("declined"),
    cancelRequest: endsRequest("cancelled"),
    cancelQuotes: kind<undefined, Filter>({
      status: 200,
      cover: ({ body }) => scopeOf(body),
      apply: async (tx, { body, arrival }): Promise<Begun> => ({
        massCancel: await beginMassCancel(tx, scopeOf(body), arrival),
      }),
    }),
    startHalt: kind<undefined, Filter & Reasoned>({
      status: 201,
      cover: ({ body }) => scopeOf(body),
      apply: (tx, { body, arrival }): Promise<Begun> => startHalt(tx, scopeOf(body), body.reason, arrival),
    }),
  };
}

const kind = <Params, Body>(definition: Kind<Params, Body>) => definition;

export type Kinds = ReturnType<typeof withdrawalKinds>;
