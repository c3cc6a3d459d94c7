import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { linkHolder, linkSecret } from "../../src/access/link-secret.ts";
import { parseIdempotencyKey } from "../../src/api/http/idempotency-key.ts";
import { parseJson } from "../../src/api/http/json.ts";
import { preferredWaitMs } from "../../src/api/http/prefer.ts";
import { readToken, tokenOf } from "../../src/books/quotes/token.ts";
import { decodeCursor, encodeCursor } from "../../src/delivery/feed/cursor.ts";
import { notionalOf } from "../../src/platform/decimal.ts";
import { decimal } from "../../src/platform/schema/fields.ts";
import { page, pagingById } from "../../src/platform/schema/paging.ts";
import { Signer } from "../../src/platform/signer.ts";

/** A test that `check` holds for all that the arbitraries give. */
const forAll = (name, arbitraries, check) =>
  test(name, () =>
    fc.assert(
      fc.property(...arbitraries, (...values) => void check(...values)),
      { numRuns: 300 },
    ),
  );

const anyText = fc.string({ unit: "binary" });
const digits = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(..."0123456789"), minLength, maxLength, size: "max" });
/** Changes, inserts or deletes one character. */
const typo = fc.tuple(fc.nat(), fc.nat(1), fc.string({ maxLength: 1 })).map(([at, removed, added]) => (text) => {
  const edited = [...text].toSpliced(at % (text.length + 1), removed, added).join("");
  fc.pre(edited !== text);
  return edited;
});

describe("tokens and link secrets", () => {
  const [older, newer] = ["o", "n"].map((letter) => letter.repeat(32));
  const signer = new Signer([older]);
  const ownerId = fc.stringMatching(/^[a-z0-9][a-z0-9_-]{0,63}$/);
  const quote = fc.record({ id: fc.uuid({ version: 7 }), counterpartyId: ownerId });
  const isGenuine = (...args) => readToken(...args)?.genuine === true;

  forAll("a token names its quote, for its owner alone", [quote, ownerId], (quote, other) => {
    const token = tokenOf(signer, quote);
    expect(readToken(signer, token, quote.counterpartyId)).toEqual({ quoteId: quote.id, genuine: true });
    expect(isGenuine(signer, token, other)).toBe(other === quote.counterpartyId);
  });

  forAll("a token is genuine for as long as its secret is on the list", [quote], (quote) => {
    const verdicts = [[older, newer], [newer, older], [newer]].map((secrets) =>
      isGenuine(new Signer(secrets), tokenOf(signer, quote), quote.counterpartyId),
    );
    expect(verdicts).toEqual([true, true, false]);
  });

  forAll("no token with a typo is genuine", [quote, typo], (quote, mistype) => {
    expect(isGenuine(signer, mistype(tokenOf(signer, quote)), quote.counterpartyId)).toBe(false);
  });

  forAll(
    "a link secret names its quote and counterparty, and with a typo nobody",
    [quote, typo],
    ({ id, counterpartyId }, mistype) => {
      const secret = linkSecret(signer, id, counterpartyId);
      expect(linkHolder(signer, secret)).toMatchObject({ role: "link", quoteId: id, counterpartyId });
      expect(linkHolder(signer, mistype(secret))).toBeUndefined();
    },
  );

  forAll(
    "arbitrary text is neither",
    [anyText, fc.string({ unit: "binary", minLength: 36, maxLength: 36 })],
    (text, id) => {
      for (const junk of [text, `fqt_${id}_${"A".repeat(22)}`, `fql_${id}_${"A".repeat(22)}_acme`]) {
        expect([readToken(signer, junk, "acme"), linkHolder(signer, junk)]).toEqual([null, undefined]);
      }
    },
  );
});

describe("cursors", () => {
  const key = Buffer.alloc(16, 1);

  forAll(
    "a feed cursor gives back its position, and with a typo or another key none",
    [fc.maxSafeNat(), typo],
    (position, mistype) => {
      const cursor = encodeCursor(key, position);
      expect(decodeCursor(key, cursor)).toBe(position);
      expect([decodeCursor(key, mistype(cursor)), decodeCursor(Buffer.alloc(16, 2), cursor)]).toEqual([null, null]);
    },
  );

  forAll(
    "a list cursor gives back the last id of its page, and with a typo nothing but an id",
    [fc.uuid(), typo],
    (id, mistype) => {
      const { next } = page([id, "more"], 1, (item) => item);
      expect(pagingById.after.parse(next)).toBe(id);
      const { data } = pagingById.after.safeParse(mistype(next));
      if (data !== undefined) expect(data).toMatch(/^[0-9a-f-]{36}$/);
    },
  );

  forAll("arbitrary text is no cursor", [anyText.filter(Boolean)], (text) => {
    expect(decodeCursor(key, text)).toBeNull();
    for (const junk of [text, Buffer.from(text).toString("base64url")])
      expect(pagingById.after.safeParse(junk).success).toBe(false);
  });
});

describe("Prefer", () => {
  const others = fc.array(
    fc.constantFrom("respond-async", "return=minimal", 'note="wait=9, wait=8"', "x; wait=7", "await=6"),
  );
  const spelling = fc.constantFrom("wait=N", "WAIT = N", 'wait="N"', "wait=N; unit=s", "wait=N, wait=5");

  forAll(
    "the first wait counts, among any other preferences, up to 30 seconds",
    [others, spelling, fc.nat(100), others],
    (before, wait, seconds, after) => {
      expect(preferredWaitMs([...before, wait.replace("N", seconds), ...after].join(", "), 2000)).toBe(
        1000 * Math.min(seconds, 30),
      );
    },
  );

  forAll("with no wait, respond-async means none and all else the default", [others], (preferences) => {
    expect(preferredWaitMs(preferences.join(","), 2000)).toBe(preferences.includes("respond-async") ? 0 : 2000);
  });

  forAll(
    "any header gives a wait from 0 to 30 seconds",
    [fc.string({ unit: fc.constantFrom("wait=", "9", "-", "e", ".", '"', "\\", ",", ";", " ") })],
    (header) => {
      expect(preferredWaitMs(header, 2000)).toSatisfy((ms) => ms >= 0 && ms <= 30_000);
    },
  );
});

describe("Idempotency-Key", () => {
  const printable = fc.string({ minLength: 1, maxLength: 255, size: "max" });

  forAll("a key is the same bare and quoted", [printable], (key) => {
    expect(parseIdempotencyKey(JSON.stringify(key))).toBe(key);
    if (!key.startsWith('"')) expect(parseIdempotencyKey(key)).toBe(key);
  });

  forAll(
    "a key with anything unprintable in it is refused",
    [fc.string(), anyText.filter((text) => /[^ -~]/.test(text))],
    (good, bad) => {
      for (const header of [good + bad, `"${good}${bad}"`])
        expect(() => parseIdempotencyKey(header)).toThrow(/printable/);
    },
  );
});

describe("decimals", () => {
  const written = fc
    .tuple(fc.constantFrom("", "-", "+"), digits(1, 18), digits(0, 18))
    .map(([sign, whole, fraction]) => sign + whole + (fraction && `.${fraction}`));
  const CANONICAL = /^(?!-0$)-?(0|[1-9]\d*)(\.\d*[1-9])?$/;
  /** In units of 10^-places, with no help from the decimal library. */
  function scaled(text, places = 18) {
    const [whole, fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(places, "0"));
  }

  forAll("a decimal keeps its value, and goes out with no exponent or spare zeros", [written], (text) => {
    expect(decimal.parse(text)).toMatch(CANONICAL);
    expect(scaled(decimal.parse(text))).toBe(scaled(text));
  });

  forAll("a notional is the exact product", [written, written], (price, quantity) => {
    const notional = notionalOf({ price: decimal.parse(price), quantity: decimal.parse(quantity.replace("-", "")) });
    expect(notional).toMatch(CANONICAL);
    expect(String(scaled(notional, 36))).toBe(String(scaled(price) * scaled(quantity)).replace("-", ""));
  });

  forAll("a nineteenth digit on either side is refused", [digits(18, 30)], (many) => {
    for (const text of [`1${many}`, `0.${many}1`]) expect(decimal.safeParse(text).success).toBe(false);
  });

  forAll(
    "a separator or a unit between digits is refused",
    [digits(1, 5), fc.constantFrom(",", " ", "_", "'", "x", "k", "..", "-", "\u00a0"), digits(1, 5)],
    (...parts) => {
      expect(decimal.safeParse(parts.join("")).success).toBe(false);
    },
  );

  const jsonNumber = fc.tuple(fc.constantFrom("", "-"), digits(1, 18), fc.nat(18)).map(([sign, all, point]) => {
    const [whole, fraction] = [all.slice(0, point), all.slice(point)];
    return `${sign}${BigInt(whole)}${fraction && `.${fraction}`}`;
  });

  forAll(
    "a JSON number of up to 15 significant digits is read exactly, and a longer one is refused, never rounded",
    [jsonNumber],
    (json) => {
      const significant = json.replace(/\D/g, "").replace(/^0+|0+$/g, "").length;
      expect(decimal.safeParse(parseJson(json)).data).toBe(significant <= 15 ? decimal.parse(json) : undefined);
    },
  );
});

describe("JSON", () => {
  forAll(
    "what JSON.stringify writes is read as JSON.parse reads it",
    [fc.jsonValue({ stringUnit: "binary" }), fc.nat(2)],
    (value, indent) => {
      const text = JSON.stringify(value, null, indent);
      expect(parseJson(text)).toEqual(JSON.parse(text));
    },
  );

  forAll(
    "a number that would be rounded changes nothing around it, in strings least of all",
    [fc.string(), digits(20, 30)],
    (text, many) => {
      const note = `${text}"${many}1{`;
      expect(parseJson(`{"note":${JSON.stringify(note)},"n":1.5,"long":1.${many}1}`)).toEqual({
        note,
        n: 1.5,
        long: Infinity,
      });
    },
  );

  forAll(
    "a name that is given twice in one object is refused, whatever lies between",
    [fc.string(), fc.json()],
    (name, between) => {
      const key = JSON.stringify(name);
      expect(() => parseJson(`{${key}:${between},${key}:1}`)).toThrow(/twice/);
      expect(() => parseJson(`[{${key}:{${key}:${between}}},{${key}:1}]`)).not.toThrow();
    },
  );
});
