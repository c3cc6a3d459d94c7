import { generateKeyPairSync, randomUUID } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { calculateJwkThumbprint, type JWK } from "jose";
import type { Cipher } from "../../platform/cipher.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { advisoryLock, sql } from "../../platform/postgres/sql.ts";
import { type Queryable, reading } from "../../platform/postgres/statement.ts";

export const ReceiptKeysSchema = z
  .object({
    keys: z.array(
      z.object({
        kty: z.literal("OKP"),
        crv: z.literal("Ed25519"),
        x: z.string().openapi({ description: "The public key, in base64url." }),
        kid: z.string().openapi({ description: "Its thumbprint (RFC 7638), by which a receipt names it." }),
        alg: z.literal("EdDSA"),
        use: z.literal("sig"),
      }),
    ),
  })
  .openapi("ReceiptKeys", { description: "A JWK set (RFC 7517), oldest first." });

export type ReceiptKeys = z.output<typeof ReceiptKeysSchema>;
type PublicKey = ReceiptKeys["keys"][number];

export async function listReceiptKeys(db: Queryable): Promise<ReceiptKeys> {
  const rows = await db.query<{ key: PublicKey }>(sql`select public_key as key from receipt_keys order by created_at`);
  return { keys: rows.map(({ key }) => key) };
}

/** The newest key that this process can decrypt, with its private part. */
const findSigningKey = (cipher: Cipher) =>
  reading(
    sql`select id, public_key as key, private_key as stored from receipt_keys
      where private_key is not null order by created_at desc`,
    (rows: { id: string; key: PublicKey; stored: string }[]): JWK | undefined =>
      rows.flatMap(({ id, key, stored }) => {
        const d = cipher.decrypt(stored, id);
        return d === null ? [] : { ...key, d };
      })[0],
  );

/**
 * The key to sign with. If there is none, as after the secret is lost, it commits a new one. No process keeps a copy, so
 * a key signs only while the database publishes it, and stops as soon as it is retired.
 */
export async function signingKey(postgres: Postgres, cipher: Cipher): Promise<JWK> {
  return (
    (await postgres.run(findSigningKey(cipher))) ??
    postgres.transaction(async (tx) => {
      const [, madeMeanwhile] = await tx.pipeline(advisoryLock("receipt keys"), findSigningKey(cipher));
      if (madeMeanwhile) return madeMeanwhile;
      const id = randomUUID();
      const { d, ...pair } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
      const key = { ...pair, kid: await calculateJwkThumbprint(pair), alg: "EdDSA", use: "sig" };
      tx.write(sql`insert into receipt_keys (id, public_key, private_key)
        values (${id}, ${JSON.stringify(key)}, ${cipher.encrypt(assertDefined(d), id)})`);
      return { ...key, d };
    })
  );
}
