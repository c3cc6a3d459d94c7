import { z } from "@hono/zod-openapi";
import {
  changeable,
  decimal,
  metadata,
  object,
  optional,
  quantity,
  reference,
  side,
  text,
} from "../../platform/schema/fields.ts";

export const token = text().trim().min(1).openapi({
  description: "The quote's token. It is the accept's idempotency key.",
  example: "fqt_01b9a3c4-7e10-7000-8000-5d2f6a1c9e04_EXAMPLEexampleEXAMPLE0",
});

const CHECKED = "If it is not the quote's, the accept is rejected as `terms_mismatch`.";

export const statedTerms = {
  quantity: quantity.nullish().openapi({
    description:
      "From the quote's `minQuantity` up to its `quantity`, or the accept is rejected. Left out, it is all. Null is all only of a quote that allows no part.",
  }),
  price: changeable(decimal).openapi({ description: CHECKED }),
  side: changeable(side).openapi({ description: CHECKED }),
};

export const AcceptRequest = object({
  token,
  ...statedTerms,
  reference: optional(reference).openapi({ description: "Your own id for the trade." }),
  metadata: optional(metadata),
}).openapi("Accept");

export const BatchItemError = z
  .object({
    status: z.literal("error"),
    code: z.enum(["invalid_request", "unknown_token", "backlog_full", "unavailable"]),
    detail: z.string(),
    errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
  })
  .openapi("AcceptError");
