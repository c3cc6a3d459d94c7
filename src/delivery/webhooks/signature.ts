import { randomBytes, timingSafeEqual } from "node:crypto";
import { Webhook } from "standardwebhooks";

// Standard Webhooks, for what we send and for what relays send us.

export const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;

export function signatureHeaders(secret: string, id: string, body: string, now: Date): Record<string, string> {
  return {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(secret).sign(id, now, body),
  };
}

/**
 * Whether any of a delivery's signatures is right. Its age is not judged, as the library's `verify` would: relays
 * forward old signatures, and a repeated accept is harmless.
 */
export function isSigned(secret: string, header: (name: string) => string | undefined, body: Uint8Array): boolean {
  return ["webhook", "svix"].some((brand) => {
    const [id, timestamp, signatures] = ["id", "timestamp", "signature"].map((part) => header(`${brand}-${part}`));
    if (!id || !signatures || !timestamp || !/^\d{1,12}$/.test(timestamp)) return false;
    const right = Buffer.from(new Webhook(secret).sign(id, new Date(Number(timestamp) * 1000), body));
    // A header that is sent twice arrives joined by a comma and a space.
    return signatures
      .split(/,? +/)
      .map((signature) => Buffer.from(signature))
      .some((given) => given.length === right.length && timingSafeEqual(given, right));
  });
}
