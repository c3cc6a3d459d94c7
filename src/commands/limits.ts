import { z } from "@hono/zod-openapi";
import { ADMINISTERING } from "../access/caller.ts";
import * as counterparties from "../books/limits/counterparties.ts";
import { FillLimitSchema } from "../books/limits/fill-limit.ts";
import * as instruments from "../books/limits/instruments.ts";
import { versionSeen } from "../books/limits/version.ts";
import {
  changeable,
  counterpartyId,
  currency,
  decimal,
  filledText,
  instrument,
  limitOr,
  metadata,
  object,
  quantity,
  record,
  size,
  text,
} from "../platform/schema/fields.ts";
import { command } from "./command.ts";

const MAX_CURRENCIES = 1000;

export const putCounterparty = command(
  {
    name: "putCounterparty",
    ...ADMINISTERING,
    idempotencyKey: "required",
    params: object({ id: counterpartyId }),
    body: object({
      version: versionSeen,
      name: changeable(filledText()).openapi({ description: "Required for a new one.", example: "Acme Metals" }),
      creditLimits: limitOr(record(currency, size, MAX_CURRENCIES)).openapi({
        description: "Required for a new one. By currency, or `unlimited` for no check.",
        example: { USD: "250000" },
      }),
      fillLimit: limitOr(FillLimitSchema).openapi({
        description: "Accepts past it are rejected as `fill_limit`. `unlimited` for none, which is the default.",
        example: { trades: 3, seconds: 1 },
      }),
      suspended: changeable(z.boolean()),
      contact: text()
        .nullish()
        .openapi({ description: "For the desk and ops. Null clears it.", example: "+44 7700 900123" }),
      metadata: metadata
        .nullish()
        .openapi({ description: "A flat object of up to 1 KiB, for the desk and ops. Null clears it." }),
    }).openapi({ example: { version: 0, name: "Acme Metals", creditLimits: { USD: "250000" } } }),
  },
  {
    isBrake: ({ body }) => body.suspended === true,
    run: (tx, { params, body, caller }) => counterparties.putCounterparty(tx, params.id, body, caller.credentialId),
  },
);

export const instrumentParams = object({
  symbol: instrument.openapi({ description: "A `/` in it may be bare or percent-encoded." }),
});

const bound = (schema: typeof decimal, example: string) =>
  changeable(limitOr(schema)).openapi({ description: "`unlimited` for no bound.", example });

export const putInstrument = command(
  {
    name: "putInstrument",
    ...ADMINISTERING,
    idempotencyKey: "required",
    params: instrumentParams,
    body: object({
      version: versionSeen,
      positionLimit: limitOr(size).openapi({ description: "`unlimited` for none.", example: "5000000" }),
      currency: changeable(currency).openapi({ description: "The one that it trades in, or `any`.", example: "USD" }),
      minPrice: bound(decimal, "0.9"),
      maxPrice: bound(decimal, "1.3"),
      maxQuantity: bound(quantity, "1000000"),
      quantityStep: bound(quantity, "1"),
      priceStep: bound(quantity, "0.0001"),
    }).openapi({ example: { version: 0, positionLimit: "5000000", currency: "USD" } }),
  },
  { run: (tx, { params, body, caller }) => instruments.putInstrument(tx, params.symbol, body, caller.credentialId) },
);

export const adjustPosition = command(
  {
    name: "adjustPosition",
    ...ADMINISTERING,
    idempotencyKey: "required",
    params: instrumentParams,
    body: object({
      quantity: decimal
        .refine((value) => value !== "0", "must not be zero")
        .openapi({ description: "Above zero for a purchase, below for a sale.", example: "-500" }),
      reason: filledText().openapi({ example: "Hedged on the exchange" }),
    }),
  },
  { run: (tx, { params, body, caller }) => instruments.adjustPosition(tx, params.symbol, body, caller.credentialId) },
);
