import { RefusedError } from "../../../client/errors.ts";
import { Again, persist } from "../../../client/retry.ts";
import { sendAccepts } from "../../../client/send.ts";
import type { Quote } from "../../../client/types.ts";
import { type Facts, hasTraded, isOver, type Offer, offerOf, type Tap } from "./facts.ts";
import type { Offers } from "./offers.ts";
import type { StoredTap } from "./tap.ts";

/** Sends one tap at a time, until the server has the last word on it. */
export class Sender {
  #sending: Tap | undefined;

  constructor(
    private readonly facts: Facts,
    private readonly offers: Offers,
    private readonly stored: StoredTap,
    private readonly changed: () => void,
  ) {}

  /** For a tap on this page. One that another tab made a moment ago comes first. */
  tap(tap: Tap): void {
    if (this.facts.tap) return;
    const earlier = this.stored.read();
    if (!earlier) this.stored.save(tap, this.facts.offers[0]?.quote.groupId);
    this.resume(earlier ?? tap);
  }

  /** For a tap that is stored. */
  resume(tap: Tap): void {
    const { facts } = this;
    if (facts.tap) return;
    Object.assign(facts, { tap, confirming: false }, tap.kind === "accept" && { chosen: tap.quoteIds[0] });
    // Another tab may know of quotes that this one does not.
    if (facts.offers[0]?.quote.groupId && !tap.quoteIds.every((id) => offerOf(facts, id))) facts.groupUnknown = true;
    this.changed();
    // The connections that the browser has kept open may all be dead. Reads help to use them up.
    this.offers.refreshAnew();
  }

  /** Call it whenever the facts change. It sends the tap once its quotes are known, and drops it once they are over. */
  advance(): void {
    const { facts, stored } = this;
    const { tap, offers, groupUnknown } = facts;
    const groupId = offers[0]?.quote.groupId;
    const targets = tap?.quoteIds.flatMap((id) => offerOf(facts, id) ?? []) ?? [];
    // A quote that the group's list leaves out has ended with no trade.
    const known = offers.length > 0 && (!groupUnknown || targets.length === tap?.quoteIds.length);
    const traded = offers.some(hasTraded);

    if (tap && (traded || (known && targets.every(isOver)))) this.#finish(tap);
    else if (tap && known && this.#sending !== tap) this.#send(tap, targets);
    if (traded || (known && !groupUnknown && offers.every(isOver))) stored.forgetAll(groupId);
    facts.tappedElsewhere = stored.hasOther(groupId);
  }

  async #send(tap: Tap, targets: Offer[]): Promise<void> {
    this.#sending = tap;
    await (tap.kind === "accept" ? this.#accept(targets[0] as Offer, tap.quantity) : this.#decline(targets));
    if (!this.facts.refused) this.#finish(tap);
    this.changed();
    this.offers.refreshAnew();
  }

  /** The token fixes the price and the side, so the accept need not state them. */
  async #accept(offer: Offer, quantity: string | undefined): Promise<void> {
    const accept = { token: offer.quote.token ?? "", quantity };
    const [result] = await sendAccepts(this.offers.connectionFor(offer), [accept], {
      onAttempt() {},
      // Another tab or phone may have sent it too.
      inDoubt: async () => true,
      onRetry: ({ pending }) => {
        offer.pending ||= pending;
        this.#onRetry(!pending);
      },
    });
    if (!result || "error" in result) this.facts.refused = true;
    else this.offers.learnOutcome(offer, result);
  }

  /** Declining twice is harmless, so it needs no key. A 409 shows the quote as it is: ended, or with an accept ahead. */
  async #decline(targets: Offer[]): Promise<void> {
    const unanswered = new Set(targets);
    await persist(
      async (allowance) => {
        let again: Again | undefined;
        for (const offer of [...unanswered].filter((offer) => !isOver(offer))) {
          const request = { method: "POST", path: `/v1/quotes/${offer.quote.id}/decline`, body: {} } as const;
          const answer = await this.offers.connectionFor(offer).attempt<Quote>(request, allowance);
          if (answer instanceof Again) {
            again = answer;
            continue;
          }
          unanswered.delete(offer);
          const quote = answer instanceof RefusedError ? answer.problem.quote : answer;
          if (quote) this.offers.learnQuote(offer, quote);
          else this.facts.refused = true;
        }
        return again;
      },
      { onRetry: () => this.#onRetry(true) },
    );
  }

  #onRetry(unreachable: boolean): void {
    this.facts.unreachable = unreachable;
    this.changed();
  }

  #finish(tap: Tap): void {
    if (this.facts.tap !== tap) return;
    Object.assign(this.facts, { tap: undefined, unreachable: false });
    this.stored.forget(tap);
  }
}
