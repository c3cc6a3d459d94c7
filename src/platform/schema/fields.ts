import { z } from "@hono/zod-openapi";
import { parseDecimal } from "../decimal.ts";
import { UUID } from "../ids.ts";
import { invalid, type Refusal } from "../refusal.ts";
import { instant } from "../time.ts";

// What requests are made of. Each field gives one clean value for all the ways of writing it.

/** An unknown field is refused: ignoring it could bind someone to terms that they did not mean. */
export function object<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape).join(", ") || "none";
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? `is not a known field (known: ${known})` : undefined),
  });
}

/** Its length is checked before its items, so that a huge one is refused quickly. */
export function list<Item extends z.ZodType>(item: Item, max: number, min = 1) {
  return z.preprocess((input, context) => {
    if (Array.isArray(input) && input.length > max) context.addIssue(`must have at most ${max} items`);
    return input;
  }, z.array(item).min(min).max(max));
}

/** A list in a query string, with commas between its items. Their order and repeats mean nothing, so it is sorted. */
export const commaList = <Item extends string>(item: z.ZodType<Item>, max: number) =>
  z
    .string()
    .transform((text): unknown => text.split(",").map((part) => part.trim()))
    .pipe(list(item, max))
    .transform((items) => [...new Set(items)].sort());

/** A field with a default. Left out and null mean the same, here and in the two below. */
export const defaulted = <Schema extends z.ZodType, const Default>(schema: Schema, fallback: Default) =>
  schema.nullish().transform((value) => value ?? fallback);

/** A field of something new, which is null unless it is given. */
export const optional = <Schema extends z.ZodType>(schema: Schema) => defaulted(schema, null);

/** A field of a change, which keeps its value unless it is given. See `withChanges`. */
export const changeable = <Schema extends z.ZodType>(schema: Schema) => defaulted(schema, undefined).optional();

/** A thing with those of the changes that were given. */
export function withChanges<Thing extends object>(thing: Thing, changes: Partial<NoInfer<Thing>>): Thing {
  return { ...thing, ...Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined)) };
}

/** One of some lower-case words, in any letter case. */
export const word = <const Words extends readonly [string, ...string[]]>(words: Words) =>
  z.preprocess((input) => (typeof input === "string" ? input.trim().toLowerCase() : input), z.enum(words));

/** A yes or no in a query string. */
export const flag = z.preprocess((input) => {
  const text = String(input).trim().toLowerCase();
  return text === "true" || text === "false" ? text === "true" : input;
}, z.boolean("must be true or false"));

const UNSTORABLE = /[\0\p{Surrogate}]/u;
const UNSTORABLE_MESSAGE = "must not hold a NUL or half of a surrogate pair";

export const text = (max = 2000) =>
  z
    .string()
    .max(max)
    .refine((value) => !UNSTORABLE.test(value), UNSTORABLE_MESSAGE);

export const filledText = (max?: number) => text(max).refine((value) => value.trim() !== "", "must not be empty");

export const reference = text(255).openapi({ example: "PO-1042" });

export const uuid = z.string().trim().toLowerCase().regex(UUID, "must be a UUID").openapi({ format: "uuid" });

export const counterpartyId = z
  .string()
  .trim()
  .regex(/^[A-Za-z0-9][\w-]{0,63}$/, "must be 1 to 64 of a-z, 0-9, _ and -, and start with a letter or digit")
  .toLowerCase()
  .openapi({ example: "acme" });

const MAX_SYMBOL_LENGTH = 64;
/** One of these would make a second instrument that looks like the first, with no limit on it. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Surrogate}\p{Default_Ignorable_Code_Point}]/u;

/** One spelling for all that keyboards make of a symbol, full-width letters included. */
const plainForm = (symbol: string) => symbol.normalize("NFKC").toUpperCase().normalize().trim().replace(/ +/g, " ");

export const instrument = z
  .string()
  // Normalizing can take quadratic time, so a symbol that is far too long is left for the next check to refuse.
  .overwrite((value) => (value.length > 8 * MAX_SYMBOL_LENGTH ? value : plainForm(value)))
  .min(1)
  .max(MAX_SYMBOL_LENGTH)
  .refine((value) => !INVISIBLE.test(value), `${UNSTORABLE_MESSAGE}, or any invisible character`)
  .refine((value) => value !== "." && value !== "..", "cannot be . or .., which no URL can name")
  .openapi({ example: "EUR/USD" });

export const currency = z
  .string()
  .trim()
  .regex(/^[A-Za-z0-9]{2,12}$/, "must be 2 to 12 letters or digits")
  .toUpperCase()
  .openapi({ example: "USD" });

export const SIDES = ["buy", "sell"] as const;
export type Side = (typeof SIDES)[number];
export const side = word(SIDES).openapi({ description: "The counterparty's side.", example: "buy" });

export const decimal = z
  .union([z.string().max(100), z.number()], {
    error: ({ input }) =>
      input === undefined || typeof input === "number" ? undefined : 'must be a decimal such as "1000.5"',
  })
  .transform((input, context) => {
    const parsed = parseDecimal(input);
    if ("value" in parsed) return parsed.value;
    context.addIssue(parsed.error);
    return z.NEVER;
  })
  .openapi({ description: "An exact decimal, best sent as a string.", example: "1.0825" });

export const size = decimal.refine((value) => !value.startsWith("-"), "must not be negative");

export const quantity = decimal
  .refine((value) => value !== "0" && !value.startsWith("-"), "must be above zero")
  .openapi({ example: "1000" });

export const UNLIMITED = "unlimited";

/** A limit, or the word for none. Null is passed on, since what it may mean depends on the limit that is there. */
export function limitOr<Schema extends z.ZodType>(schema: Schema) {
  const hint = `must be a limit, or "${UNLIMITED}"`;
  return z.union([schema, word([UNLIMITED])], { error: hint }).nullish();
}

/** For a null in place of a limit that is there. */
export function ambiguousNull(path: string): Refusal {
  const message = `is null, which could mean two things: leave it out to keep the limit, or send "${UNLIMITED}" to remove it`;
  return invalid({ path, message });
}

const TIME_MESSAGE = "must be an RFC 3339 time with an offset, such as 2030-01-31T09:30:00Z";

const CLOCK = /(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)?/;
/** A space in place of the sign is a + that a query string did not escape. Java adds the zone's name in brackets. */
const OFFSET = /(?: ?(?:Z|UTC|GMT)| ?([+ -])(\d\d)(?::?(\d\d))?)(?:\[[\w/+-]+\])?/;
const TIME = new RegExp(`^${CLOCK.source}${OFFSET.source}$`);

/** One form for the ways in which languages and `date` print a time with its offset. */
function rfc3339(text: string): string {
  const [, day, minute, second = ":00", sign, hours, minutes = "00"] = TIME.exec(text.trim().toUpperCase()) ?? [];
  const offset = sign ? `${sign.replace(" ", "+")}${hours}:${minutes}` : "Z";
  return day ? `${day}T${minute}${second.replace(",", ".")}${offset}` : text;
}

export const time = z
  .preprocess(
    (input) => (typeof input === "string" ? rfc3339(input) : input),
    z.iso.datetime({ offset: true, error: ({ input }) => (input === undefined ? undefined : TIME_MESSAGE) }),
  )
  .transform((value) => instant(Date.parse(value)))
  .refine((value) => value >= "1970", "must be in the years 1970 to 9999")
  .openapi({ example: "2030-01-31T09:30:00Z" });

/** A whole number, also in quotes, as a form or a query string gives it. */
export const wholeNumber = (min: number, max: number) =>
  z.preprocess(
    (input) => (typeof input === "string" && /^\s*\d{1,15}\s*$/.test(input) ? Number(input) : input),
    z.int().min(min).max(max),
  );

/** An object whose names are the caller's own. They are counted first, so that a huge one is refused quickly. */
export function record<Name extends z.ZodString, Value extends z.ZodType>(name: Name, value: Value, max: number) {
  return z.preprocess(
    (input, context) => {
      const names = input instanceof Object ? Object.keys(input) : [];
      if (names.length > max) context.addIssue(`is too large: it has over ${max} fields`);
      // zod would lose these without a word.
      else if (names.includes("__proto__")) context.addIssue("must not hold __proto__");
      else if (new Set(names.map((raw) => name.safeParse(raw).data ?? raw)).size < names.length) {
        context.addIssue("gives one name twice");
      }
      return input;
    },
    z.record(name, value),
  );
}

/** What a quote or a trade is for. */
export const terms = { counterpartyId, instrument, side, quantity, price: decimal, currency };

const MAX_METADATA_BYTES = 1024;
/** More than fit in those bytes. */
const MAX_METADATA_FIELDS = 256;

const scalar = z.union([text(), z.number(), z.boolean(), z.null()], {
  error: ({ input }) => (typeof input === "number" ? undefined : "must be text, a number, true, false or null"),
});

export const metadata = record(text(), scalar, MAX_METADATA_FIELDS)
  .refine((value) => Buffer.byteLength(JSON.stringify(value)) <= MAX_METADATA_BYTES, "must be at most 1 KiB of JSON")
  .openapi({ description: "A flat object of up to 1 KiB, kept with the trade.", example: { book: "fx" } });

export type Metadata = z.output<typeof metadata>;
