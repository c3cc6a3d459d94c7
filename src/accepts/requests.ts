import { z } from "@hono/zod-openapi";
import { metadata, object, optional, reference, text } from "../platform/schema/fields.ts";

export const token = text().trim().min(1).openapi({
  description: "The quote's token. It is the accept's idempotency key.",
  example: "fqt_01b9a3c4-7e10-7000-8000-5d2f6a1c9e04_EXAMPLEexampleEXAMPLE0",
});

export const AcceptRequest = object({
  token,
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
