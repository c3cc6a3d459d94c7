import type { Context } from "hono";
import { accepts } from "hono/accepts";
import { Refusal } from "../../platform/refusal.ts";

export const MEDIA_TYPES = { json: "application/json", csv: "text/csv", stream: "text/event-stream" } as const;

export type Format = keyof typeof MEDIA_TYPES;

export const formatsOf = ({ csv, stream }: { csv?: true; stream?: true }): Format[] => [
  "json",
  ...(csv ? (["csv"] as const) : []),
  ...(stream ? (["stream"] as const) : []),
];

/** The format that the request's Accept header prefers (RFC 9110), or a 406. `why` explains a short list. */
export function chooseFormat(c: Context, formats: Format[], why = ""): Format {
  const supports = formats.map((format) => MEDIA_TYPES[format]);
  const match = (ranges: MediaRange[]) => preferred(ranges, supports) ?? "";
  const type = accepts(c, { header: "Accept", supports, default: MEDIA_TYPES.json, match });
  const format = formats.find((format) => MEDIA_TYPES[format] === type);
  if (format) return format;
  const detail = `This can be had as ${supports.join(" or ")}, which the Accept header does not allow. ${why}`;
  throw new Refusal("not_acceptable", detail.trim());
}

interface MediaRange {
  type: string;
  q: number;
}

/** Each type is weighed by the narrowest range that covers it. Hono's own rule passes over the widest range. */
function preferred(ranges: MediaRange[], types: string[]): string | undefined {
  const weighed = types.flatMap((type) => {
    const covering = [type, type.replace(/\/.*/, "/*"), "*/*", "*"];
    const places = covering.map((name) => ranges.findIndex((range) => range.type.toLowerCase() === name));
    const width = places.findIndex((place) => place >= 0);
    const place = places[width] ?? -1;
    const q = ranges[place]?.q ?? 0;
    return q > 0 ? { type, q, width, place } : [];
  });
  return weighed.sort((a, b) => b.q - a.q || a.width - b.width || a.place - b.place)[0]?.type;
}
