import { createHmac, createSecretKey, type KeyObject, timingSafeEqual } from "node:crypto";
import { assertDefined } from "./errors.ts";

/** 22 characters of base64url: 132 bits. */
const MAC_LENGTH = 22;

/** Makes MACs under the first of the deployment's secrets, and accepts those made under any. */
export class Signer {
  readonly #keys: KeyObject[];

  constructor(secrets: string[]) {
    this.#keys = secrets.map((secret) => createSecretKey(secret, "utf8"));
  }

  sign(message: string): string {
    return mac(assertDefined(this.#keys[0], "secret"), message);
  }

  verify(message: string, claimed: string): boolean {
    const given = Buffer.from(claimed);
    return (
      given.length === MAC_LENGTH && this.#keys.some((key) => timingSafeEqual(Buffer.from(mac(key, message)), given))
    );
  }

  /** Tells secrets apart without giving them away. */
  fingerprints(): string[] {
    return this.#keys.map((key) => mac(key, "fingerprint"));
  }
}

const mac = (key: KeyObject, message: string) =>
  createHmac("sha256", key).update(message).digest("base64url").slice(0, MAC_LENGTH);
