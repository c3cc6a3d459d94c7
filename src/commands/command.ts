import type { z } from "@hono/zod-openapi";
import type { Access, Caller, CallerOf } from "../access/caller.ts";
import type { Cover } from "../arrival/withdrawals/cover.ts";
import type { InTransaction } from "../books/quotes/mass-cancel.ts";
import type { Arrival, FirstAccepts } from "../books/quotes/withdraw.ts";
import type { Cipher } from "../platform/cipher.ts";
import type { Mode } from "../platform/postgres/opening.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import type { Refusal } from "../platform/refusal.ts";
import type { Signer } from "../platform/signer.ts";

// A command is one change to the books: its name, who may send it, its input, what it does, and how it replays.

export interface Signature extends Access {
  /** Part of the fingerprint of every key that it was sent under, so it can never change. */
  name: string;
  /** Left out where the input holds its own key. */
  idempotencyKey?: "required" | "honoured";
  params?: z.ZodObject;
  /** Options, for a method that takes no body. */
  query?: z.ZodObject;
  body?: z.ZodType;
}

export type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

export interface Input<S extends Signature = Signature> {
  caller: CallerOf<S>;
  params: Parsed<S["params"]>;
  query: Parsed<S["query"]>;
  body: Parsed<S["body"]>;
}

/** An input whose command is not known. */
export interface AnyInput {
  caller: Caller;
  params: unknown;
  query?: unknown;
  body: unknown;
}

export interface Services {
  signer: Signer;
  cipher: Cipher;
  publicUrl(): string;
}

/** Unless a command says otherwise, its answer is stored under its key, and a repeat gets that. */
export interface Behaviour<Request, Answer, Stored> {
  /** A refusal that it returns keeps what it has written. One that it throws leaves nothing. */
  run(tx: Transaction, request: Request): Promise<Answer | Refusal>;
  /** What to store instead: an id, or the answer without its secret. */
  toStored?(answer: Answer): Stored;
  /** What a repeat then gets, made from that. */
  replay?(tx: Transaction, stored: Stored, request: Request): Promise<unknown> | object;
  /** `prepared` for a command that runs so often that Postgres should keep its plans. */
  mode?: Mode;
  /** It makes a quote, an order, a request or a trade, so every halt and mass cancel that arrived first must be done. */
  makesDeals?: true;
}

interface MayBeBrake<In> {
  /** A brake is a call by which the desk stops something, such as a cancel. Brakes have their own Postgres connections. */
  isBrake?(input: In): boolean;
}

/** A worker can finish a withdrawal for its edge, so it has only what a worker has. */
export interface WithdrawalServices extends Pick<Services, "signer"> {
  arrival: Arrival;
}

interface WithdrawalSteps<In, Answer> {
  /** The quotes that it may end. Their later accepts wait until it is done. */
  covers(input: In): Cover;
  /**
   * For work that is too large for one transaction. It is called after `run` has committed, with what `run` gave, and
   * gives the answer. A repeat calls it too.
   */
  complete?(committed: Answer, inTransaction: InTransaction, firstAccepts: FirstAccepts): Promise<unknown>;
}

export type PlainCommand = Signature & MayBeBrake<AnyInput> & Behaviour<AnyInput & Services, unknown, unknown>;

/** A command that can end a quote early, and so has a place in the order of arrival. */
export type Withdrawal = Signature &
  MayBeBrake<AnyInput> &
  Behaviour<AnyInput & WithdrawalServices, unknown, unknown> &
  WithdrawalSteps<AnyInput, unknown>;

export type Command = PlainCommand | Withdrawal;

export const command = <const S extends Signature, Answer, Stored>(
  signature: S,
  behaviour: MayBeBrake<Input<S>> & Behaviour<Input<S> & Services, Answer, Stored>,
) => ({ ...signature, ...behaviour }) as PlainCommand;

export const withdrawal = <const S extends Signature, Answer, Stored>(
  signature: S,
  behaviour: MayBeBrake<Input<S>> &
    Behaviour<Input<S> & WithdrawalServices, Answer, Stored> &
    WithdrawalSteps<Input<S>, Answer>,
) => ({ ...signature, ...behaviour }) as Withdrawal;

export const always = () => true;
