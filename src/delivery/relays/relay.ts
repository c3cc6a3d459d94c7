import { z } from "@hono/zod-openapi";
import { changeable, counterpartyId, defaulted, object, optional, text } from "../../platform/schema/fields.ts";
import * as shape from "../../platform/schema/shapes.ts";

/** 128 bits. It keeps out a password, which would pass for base64. */
const MIN_SECRET_BYTES = 16;
const PREFIX = /^whsec_/;

const keyOf = (secret: string) => Buffer.from(secret.replace(PREFIX, ""), "base64");

const secret = optional(
  text(200)
    .trim()
    .regex(/^(whsec_)?[A-Za-z0-9+/]+={0,2}$/, { error: "must be whsec_ and then base64", abort: true })
    .refine((value) => keyOf(value).length >= MIN_SECRET_BYTES, `must hold at least ${MIN_SECRET_BYTES} bytes`)
    .overwrite((value) => `whsec_${keyOf(value).toString("base64")}`),
).openapi({ description: "What the relay signs with: `whsec_` and then base64. Left out, a new one is made." });

const eventType = text(255).trim().min(1).openapi({ description: "The one type that is an accept." });

const pointer = text(255)
  .trim()
  .regex(/^(\/([^~/]|~[01])*)+$/, "must be a JSON Pointer, such as /data/token");

const typePath = pointer.nullable().openapi({ description: "Null for a relay that carries nothing but accepts." });

/** Where a delivery may state its terms. */
const termPaths = {
  quantityPath: pointer.nullish().openapi({
    description:
      "By default the `quantity` beside the token. A quote that allows a part needs one there. Null reads none, and takes all.",
  }),
  pricePath: pointer.nullish().openapi({ description: "By default none is read." }),
  sidePath: pointer.nullish().openapi({ description: "By default none is read." }),
};

export const quantityBeside = (tokenPath: string) => tokenPath.replace(/[^/]*$/, "quantity");

export const NewRelayRequest = object({
  counterpartyId,
  secret,
  eventType: defaulted(eventType, "quote.accepted").openapi({ default: "quote.accepted" }),
  typePath: typePath.default("/type"),
  tokenPath: defaulted(pointer, "/data/token").openapi({ default: "/data/token" }),
  referencePath: pointer.nullable().default("/data/reference"),
  ...termPaths,
}).openapi("NewRelay", { example: { counterpartyId: "acme" } });

export const RelayChangeRequest = object({
  counterpartyId: changeable(counterpartyId).openapi({ description: "It cannot change." }),
  secret,
  eventType: changeable(eventType),
  typePath: typePath.optional(),
  tokenPath: changeable(pointer),
  referencePath: pointer.nullable().optional(),
  ...termPaths,
}).openapi("RelayChange", { example: {} });

export const RelaySchema = z
  .object({
    id: shape.id,
    url: z.string().openapi({ description: "Where the relay is to deliver." }),
    counterpartyId: shape.counterpartyId,
    credentialId: shape.id.openapi({ description: "The `actor` of accepts that are signed with the present secret." }),
    eventType: z.string().openapi({ example: "quote.accepted" }),
    typePath: z.string().nullable().openapi({ example: "/type" }),
    tokenPath: z.string().openapi({ example: "/data/token" }),
    referencePath: z.string().nullable().openapi({ example: "/data/reference" }),
    quantityPath: z.string().nullable().openapi({ example: "/data/quantity" }),
    pricePath: z.string().nullable(),
    sidePath: z.string().nullable(),
    createdAt: shape.time,
    deletedAt: shape.time.nullable(),
  })
  .openapi("Relay");

export const RelayWithSecretSchema = RelaySchema.extend({
  secret: z.string().nullable().openapi({ description: "Null in a repeat, once this secret is no longer in use." }),
}).openapi("RelayWithSecret");

export type NewRelay = z.output<typeof NewRelayRequest>;
export type RelayChange = z.output<typeof RelayChangeRequest>;
export type Relay = Omit<z.output<typeof RelaySchema>, "url">;
/** Its secret is as Postgres holds it: encrypted. */
export type LiveRelay = Relay & { secret: string };

export const withRelayUrl = <R extends Relay>(publicUrl: string, relay: R) => ({
  ...relay,
  url: `${publicUrl}/v1/relays/${relay.id}/accepts`,
});
