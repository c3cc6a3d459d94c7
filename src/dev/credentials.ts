import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { SetupError } from "../platform/errors.ts";

const FILE = "credentials.json";

const Credentials = z.object({ secret: z.string(), desk: z.string(), ops: z.string(), counterparty: z.string() });
/** A key is empty until `dev` has made it. */
export type Credentials = z.infer<typeof Credentials>;

export async function readCredentials(dir: string): Promise<Credentials> {
  const path = join(dir, FILE);
  try {
    return Credentials.parse(JSON.parse(await readFile(path, "utf8")));
  } catch {
    // The parser's message would quote the file.
    throw new SetupError(`${path} is not JSON with secret, desk, ops and counterparty. Restore it, or delete ${dir}.`);
  }
}

/** The secret is saved before the database sees it, since the database then refuses every other secret. */
export async function openCredentials(dir: string): Promise<Credentials> {
  if (!existsSync(join(dir, FILE))) {
    await writeCredentials(dir, { secret: randomBytes(32).toString("hex"), desk: "", ops: "", counterparty: "" });
  }
  return readCredentials(dir);
}

export async function writeCredentials(dir: string, credentials: Credentials): Promise<void> {
  const draft = join(dir, `${FILE}.new`);
  await writeFile(draft, `${JSON.stringify(credentials, null, 2)}\n`, { mode: 0o600, flush: true });
  await rename(draft, join(dir, FILE));
}
