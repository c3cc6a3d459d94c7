import { createHash } from "node:crypto";
import { stringify } from "safe-stable-stringify";

const LIFETIME = ["ttlSeconds", "expiresAt"];
const QUOTE = [...LIFETIME, "graceSeconds", "unit", "reference", "description"];

/**
 * The fields of each command that count even when they are null or left out, because stored fingerprints include them.
 * Never add to a command's list: any other field counts only when it is given, so a new one leaves stored keys as they are.
 */
const ALWAYS_COUNTED: Record<string, string[]> = {
  issueQuote: QUOTE,
  issueQuotes: QUOTE,
  replaceQuote: QUOTE,
  replaceQuotes: QUOTE,
  placeOrder: [...LIFETIME, "reference"],
  matchOrder: ["price"],
  amendTrade: ["quantity", "price", "allocations"],
  putCounterparty: ["creditLimits"],
  putInstrument: ["positionLimit"],
  createKey: ["counterpartyId", "label"],
  createRelay: ["secret", "eventType", "typePath", "tokenPath", "referencePath"],
  putRelay: ["secret", "typePath", "referencePath"],
  createWebhook: ["counterpartyId", "types", "allowPrivate"],
};

export interface Fingerprinted {
  command: string;
  params: unknown;
  query?: unknown;
  /** The body as it was sent. */
  sent: unknown;
  /** The body as its schema read it, so that all ways of writing a value are one. */
  body: object;
}

/** What must be the same in every request under one Idempotency-Key. A deal's `metadata` may differ from try to try. */
export function fingerprintOf({ command, params, query, sent, body }: Fingerprinted): string {
  const always = ALWAYS_COUNTED[command] ?? [];

  function counted(read: unknown, given: unknown): unknown {
    if (!(read instanceof Object && given instanceof Object)) return read;
    if (Array.isArray(read)) return read.map((item, i) => counted(item, Reflect.get(given, i)));
    const fields = Object.entries(read).filter(
      // A name that is not a field's, such as a currency, may have been sent in another spelling.
      ([name]) => !FIELD_NAME.test(name) || always.includes(name) || (Reflect.get(given, name) ?? null) !== null,
    );
    return Object.fromEntries(fields.map(([name, value]) => [name, counted(value, Reflect.get(given, name))]));
  }

  const stated = command === "putCounterparty" ? body : { ...body, metadata: undefined };
  const terms = { ...(query as object), route: command, params, body: counted(stated, sent) };
  return createHash("sha256").update(stringify(terms)).digest("hex");
}

const FIELD_NAME = /^[a-z]/;
