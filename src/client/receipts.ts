// An entry point of its own, so that only a program that checks receipts loads jose.
import { calculateJwkThumbprint, compactVerify, decodeProtectedHeader, errors } from "jose";
import type { ReceiptKeys, ReceiptPayload } from "./types.ts";

const FAULTS = {
  malformed: "This is no receipt, or its start was changed or cut off.",
  cut_short: "The receipt is cut short.",
  unknown_key: "The receipt was signed by another key: it names none of these.",
  changed: "The receipt was changed, or forged: its signature does not fit the key that it names.",
};

export class InvalidReceiptError extends Error {
  override readonly name = "InvalidReceiptError";

  constructor(readonly reason: keyof typeof FAULTS) {
    super(FAULTS[reason]);
  }
}

const SIGNATURE_LENGTH = 86;
/** Four bits of a signature's last character are unused, and a decoder would pass over a change to them. */
const COMPACT_JWS = /^[\w-]+\.[\w-]+\.[\w-]{85}[AQgw]$/;

/** Gives what a receipt says, with the thumbprint of the key that signed it, or throws an `InvalidReceiptError`. */
export async function verifyReceipt(receipt: string, { keys }: ReceiptKeys): Promise<ReceiptPayload & { kid: string }> {
  const [header = "", , signature = "", ...more] = receipt.split(".");
  const kid = kidIn(header);
  if (!kid) throw new InvalidReceiptError(/^eyJ[\w-]*$/.test(receipt) ? "cut_short" : "malformed");
  if (more.length === 0 && signature.length < SIGNATURE_LENGTH) throw new InvalidReceiptError("cut_short");

  // By its thumbprint, since a forger's key can claim any `kid`.
  const thumbprints = await Promise.all(keys.map((key) => calculateJwkThumbprint(key).catch(() => null)));
  const key = keys[thumbprints.indexOf(kid)];
  if (!key) throw new InvalidReceiptError("unknown_key");
  if (!COMPACT_JWS.test(receipt)) throw new InvalidReceiptError("changed");
  const { kty, crv, x } = key;
  const { payload } = await compactVerify(receipt, { kty, crv, x }, { algorithms: ["EdDSA"] }).catch((error) => {
    throw error instanceof errors.JOSEError ? new InvalidReceiptError("changed") : error;
  });
  return { ...JSON.parse(new TextDecoder().decode(payload)), kid };
}

function kidIn(header: string): string | undefined {
  try {
    return decodeProtectedHeader({ protected: header }).kid;
  } catch {
    return undefined;
  }
}
