import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Intake } from "../arrival/accepts/intake.ts";
import { OutcomeSchema } from "../arrival/accepts/outcome.ts";
import { token } from "../arrival/accepts/requests.ts";
import { readToken, tokensIn } from "../books/quotes/token.ts";
import { readEnvelope } from "../delivery/relays/envelope.ts";
import type { LiveRelay } from "../delivery/relays/relay.ts";
import { isSigned } from "../delivery/webhooks/signature.ts";
import type { Origin } from "../ops/counterparties/recorder.ts";
import type { Cipher } from "../platform/cipher.ts";
import type { RefreshingCache } from "../platform/refreshing-cache.ts";
import { found, Refusal } from "../platform/refusal.ts";
import { object, quantity, reference, uuid } from "../platform/schema/fields.ts";
import type { Signer } from "../platform/signer.ts";
import { refusalFor } from "./accepts.ts";
import { type Api, bearerOf } from "./http/api.ts";
import { decodeJson } from "./http/body.ts";
import { withoutCopies } from "./http/headers.ts";
import { respond } from "./http/respond.ts";
import { hungUp } from "./http/route.ts";
import { PARTIES } from "./http/scheduler.ts";

interface Needs {
  relays: RefreshingCache<LiveRelay>;
  cipher: Cipher;
  signer: Signer;
  intake: Intake;
  waitMs: number;
}

export function relayAcceptRoute(api: Api, { relays, cipher, signer, intake, waitMs }: Needs): void {
  /** Anyone can call a relay's URL. So a delivery that is not let in counts as its counterparty's only with a real token. */
  function originByToken(id: string, body: Buffer): Origin | undefined {
    const [relay, [token]] = [relays.peek(id), tokensIn(body.toString("latin1"), 1)];
    return relay && token && readToken(signer, token, relay.counterpartyId)?.genuine ? relay : undefined;
  }

  /** Gives the relay, and the credential under which this delivery counts. */
  async function authenticate(c: Context, id: string, body: Uint8Array) {
    function signed(relay: LiveRelay): boolean {
      const secret = cipher.decrypt(relay.secret, relay.id);
      return secret !== null && isSigned(secret, (name) => withoutCopies(c.req.header(name) ?? ""), body);
    }
    const relay = found(await relays.get(id), "relay");
    if (signed(relay)) return { relay, credentialId: relay.credentialId };

    // A wrong signature does not spoil a key: a relay may pass on the one that it was itself sent.
    if (/^bearer\s/i.test(c.req.header("authorization") ?? "")) {
      const { counterpartyId, credentialId } = await api.authorize(c, ["counterparty"]);
      return { relay: found(counterpartyId === relay.counterpartyId && relay, "relay"), credentialId };
    }

    // The secret may have been set a moment ago.
    await relays.fresh();
    const fresh = found(await relays.get(id), "relay");
    if (fresh.secret !== relay.secret && signed(fresh)) return { relay: fresh, credentialId: fresh.credentialId };
    // The fault is ours, so the relay should go on trying.
    if (cipher.decrypt(fresh.secret, fresh.id) === null) {
      throw new Refusal("unavailable", "This relay's secret cannot be decrypted. The desk must set it again.");
    }
    throw new Refusal(
      "unauthorized",
      "Sign the delivery with this relay's secret (webhook-* or svix-* headers), or send the counterparty's Bearer key.",
    );
  }

  api.route(
    {
      name: "acceptByRelay",
      tag: "Relays",
      summary: "Deliver an accept",
      description:
        "Signed as in Standard Webhooks (`webhook-*` or `svix-*` headers), or with the counterparty's Bearer key. " +
        "A relay stops at any 2xx, so this answers 200 only with a committed outcome, and 503 if there is none in 4 s.",
      method: "post",
      path: "/v1/relays/{id}/accepts",
      roles: [],
      takesKey: true,
      headers: {
        "webhook-id": "The delivery's id, which is signed.",
        "webhook-timestamp": "Signed too. Its age does not matter.",
        "webhook-signature": "One or more signatures, of which one must be right.",
      },
      forRelays: true,
      accepts: "one",
      // The URL is no secret, so a call takes none of its counterparty's room until it is known to be the relay's.
      partyOf(c) {
        const relay = relays.peek(c.req.param("id")?.toLowerCase() ?? "");
        return relay && PARTIES.unverified(relay.id);
      },
      params: object({ id: uuid }),
      documentedBody: z
        .looseObject({
          type: z.string().openapi({ example: "quote.accepted" }),
          data: z.looseObject({
            token,
            quantity: quantity.optional().openapi({ description: "Required for a quote that allows a part." }),
            reference: reference.optional(),
          }),
        })
        .openapi("RelayEnvelope", { description: "The default layout. A relay's paths can name another." }),
      answers: { 200: z.union([OutcomeSchema, z.object({ status: z.literal("ignored") }).openapi("Ignored")]) },
      problems: [
        "invalid_request",
        "unauthorized",
        "forbidden",
        "unknown_token",
        "too_large",
        "unsupported_encoding",
        "unavailable",
      ],
    },
    async ({ c, params, bytes, arrivedAt, ticket, requestId, traceparent }) => {
      const { relay, credentialId } = await authenticate(c, params.id, bytes).catch((error) => {
        if (!api.callers.sourceOf(bearerOf(c))) c.set("origin", originByToken(params.id, bytes));
        throw error;
      });
      const sender = { counterpartyId: relay.counterpartyId, credentialId, via: "relay" } as const;
      c.set("origin", sender);
      api.callers.activity.noteCall(relay.counterpartyId);
      ticket.moveTo(relay.counterpartyId);
      const accept = readEnvelope(relay, decodeJson(bytes));
      if (!accept) return respond(200, JSON.stringify({ status: "ignored" }));

      const [answer] = await intake.accept(sender, [accept], {
        arrivedAt,
        turn: ticket.turn,
        requestId,
        traceparent,
        waitMs,
        hungUp: () => hungUp(c),
      });
      await ticket.answerTurn();
      if (answer?.kind === "decided") return respond(200, answer.outcome);
      throw refusalFor(!answer || answer.kind === "pending" ? "unavailable" : answer.kind);
    },
  );
}
