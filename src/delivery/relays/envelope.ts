import { z } from "@hono/zod-openapi";
import { statedTerms, token } from "../../arrival/accepts/requests.ts";
import { optional, reference } from "../../platform/schema/fields.ts";
import { validate } from "../../platform/schema/validate.ts";
import type { Relay } from "./relay.ts";

/** The sender's own ids are often numbers, and a relay passes them on as they are. */
const relayedReference = z.preprocess(
  (input) => (Number.isSafeInteger(input) ? String(input) : input),
  optional(reference),
);

/** The accept in a delivery, or null if the delivery is of another type. */
export function readEnvelope(relay: Relay, envelope: unknown) {
  /** Checked under its pointer as a name, so that an error says where to look. */
  function read<Schema extends z.ZodType>(pointer: string, schema: Schema): z.output<Schema> {
    const checked = validate(z.record(z.string(), schema), { [pointer]: valueAt(envelope, pointer) });
    return checked[pointer] as z.output<Schema>;
  }
  const stated = <Schema extends z.ZodType>(pointer: string | null, schema: Schema) =>
    pointer === null ? undefined : read(pointer, schema);
  if (relay.typePath !== null && read(relay.typePath, z.string().trim()) !== relay.eventType) return null;
  return {
    token: read(relay.tokenPath, token),
    reference: relay.referencePath === null ? null : read(relay.referencePath, relayedReference),
    metadata: null,
    quantity: stated(relay.quantityPath, optional(statedTerms.quantity)),
    price: stated(relay.pricePath, statedTerms.price),
    side: stated(relay.sidePath, statedTerms.side),
  };
}

/** Follows a JSON Pointer (RFC 6901). */
function valueAt(document: unknown, pointer: string): unknown {
  let value = document;
  for (const step of pointer.split("/").slice(1)) {
    const name = step.replaceAll("~1", "/").replaceAll("~0", "~");
    value = value instanceof Object && Object.hasOwn(value, name) ? Reflect.get(value, name) : undefined;
  }
  return value;
}
