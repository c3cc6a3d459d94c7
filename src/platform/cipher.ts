import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";

const ALGORITHM = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** Neither base64 nor a signing secret holds a colon, so no value in the clear starts like this. */
const MARK = "encrypted:";

const derive = (secret: string, purpose: string, bytes: number) =>
  Buffer.from(hkdfSync("sha256", secret, "", `firmquote: ${purpose}`, bytes));

/**
 * Encrypts the values that we store and must be able to read back, as `encrypted:KEY.COPY,KEY.COPY`.
 *
 * There is a copy under each of the deployment's secrets, not only the first. So what is stored in the middle of a
 * rotation can be read after it, in whatever order the processes were restarted.
 *
 * `owner` is the id of the row. It is authenticated, so a value that is copied to another row is of no use there.
 */
export class Cipher {
  readonly #keys: Map<string, Buffer>;

  constructor(secrets: string[]) {
    this.#keys = new Map(
      secrets.map((secret) => [derive(secret, "key id", 6).toString("hex"), derive(secret, "stored secrets", 32)]),
    );
  }

  encrypt(text: string, owner: string): string {
    const copies = [...this.#keys].map(([keyId, key]) => {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv(ALGORITHM, key, nonce).setAAD(Buffer.from(owner));
      const bytes = Buffer.concat([nonce, cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]);
      return `${keyId}.${bytes.toString("base64url")}`;
    });
    return MARK + copies.join(",");
  }

  /** Gives null if none of our secrets decrypts the value. A plaintext value is returned unchanged. */
  decrypt(stored: string, owner: string): string | null {
    if (!stored.startsWith(MARK)) return stored;
    for (const [keyId, bytes] of copiesIn(stored)) {
      const key = this.#keys.get(keyId);
      const text = key ? open(key, bytes, owner) : null;
      if (text !== null) return text;
    }
    return null;
  }

  /** Whether it is encrypted under each of our secrets, and under no other. */
  isCurrent(stored: string): boolean {
    const copies = stored.startsWith(MARK) ? copiesIn(stored) : [];
    return copies.length === this.#keys.size && copies.every(([keyId]) => this.#keys.has(keyId));
  }
}

function copiesIn(stored: string): [keyId: string, bytes: Buffer][] {
  const copies = stored.slice(MARK.length).split(",");
  return copies.map((copy) => {
    const [keyId = "", text = ""] = copy.split(".");
    return [keyId, Buffer.from(text, "base64url")];
  });
}

function open(key: Buffer, bytes: Buffer, owner: string): string | null {
  try {
    const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return null;
  }
}
