import { Counter, type Registry } from "prom-client";
import { type Caller, type Credential, hasEnded, holderOf } from "../../access/caller.ts";
import type { Keyring } from "../../access/keyring.ts";
import { quoteIdOf, tokensIn } from "../../books/quotes/token.ts";
import type { CredentialUses } from "../../commands/uses.ts";
import type { ActivityRecorder, Origin } from "../../ops/counterparties/recorder.ts";
import type { Refusal } from "../../platform/refusal.ts";
import { PROBLEMS } from "./problem.ts";

/** Whom a call is from, whether or not its credential still works. */
export type Source = Origin | Extract<Caller, { counterpartyId: null }>;

/** What is known of the accepts in a refused call. */
export interface RefusedBody {
  /** Its bytes, or an accept as it was sent. Undefined if it was not read. */
  sent: unknown;
  /** How many accepts it may hold. */
  most: number;
  /** For an item of a batch: whether any other item is pending or decided. */
  othersArrived?: boolean;
}

/** Tells who holds a secret, and keeps account of each caller's calls and refusals. */
export class Callers {
  readonly #refusals: Counter;

  constructor(
    private readonly keyring: Keyring,
    private readonly uses: CredentialUses,
    readonly activity: ActivityRecorder,
    registry: Registry,
  ) {
    this.#refusals = new Counter({
      name: "firmquote_refusals_total",
      help: "Calls, and items of batches of accepts, that this edge refused with a 4xx.",
      labelNames: ["code", "sender", "call"],
      registers: [registry],
    });
  }

  /** From memory alone, and only if the secret works. */
  known(secret: string): Caller | undefined {
    const credential = this.keyring.known(secret);
    return credential && !hasEnded(credential) ? this.#noteCall(credential) : undefined;
  }

  /** If memory does not know the secret, it asks Postgres. It throws a 401 unless the secret works. */
  async find(secret: string): Promise<Caller> {
    return this.#noteCall(await this.keyring.find(secret));
  }

  sourceOf(secret: string | undefined): Source | undefined {
    return secret ? this.keyring.known(secret)?.holder : undefined;
  }

  /** `accepts` is given if the call was to accept. Nothing but the metric is kept of a caller who is no counterparty. */
  noteRefusal(source: Source | undefined, refusal: Refusal, accepts?: RefusedBody): void {
    if (PROBLEMS[refusal.code][0] >= 500) return;
    const sender = source?.counterpartyId === null ? source.role : source ? "counterparty" : "unknown";
    this.#refusals.inc({ code: refusal.code, sender, call: accepts ? "accept" : "other" });
    if (!source || source.counterpartyId === null) return;
    const quoteIds = accepts ? quotesIn(accepts) : [];
    this.activity.noteRefusal(source, refusal, quoteIds);
    // A batch's refusals are noted after its outcomes, and would pass for a run of failures that followed those.
    if (accepts && !accepts.othersArrived) this.activity.noteFailures(source.counterpartyId, quoteIds.length || 1);
  }

  #noteCall(credential: Credential | undefined): Caller {
    const caller = holderOf(credential);
    this.uses.note(caller);
    if (caller.counterpartyId !== null) this.activity.noteCall(caller.counterpartyId);
    return caller;
  }
}

/** A token is found wherever it stands, since its field may be the one that is misspelt. */
function quotesIn({ sent, most }: RefusedBody): string[] {
  const parts = Buffer.isBuffer(sent)
    ? [sent.toString("latin1")]
    : sent instanceof Object
      ? Object.values(sent)
      : [sent];
  const text = parts.filter((part) => typeof part === "string").join(" ");
  return [...new Set(tokensIn(text, most).flatMap((token) => quoteIdOf(token) ?? []))];
}
