import Big from "big.js";
import { messageOf } from "../../platform/errors.ts";
import { invalid } from "../../platform/refusal.ts";

/** In valid JSON: a string (with the colon that makes it a name), a number, or a brace. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"(?:\s*:)?|-?\d[\d.eE+-]*|[{}]/g;
/** Far more than any request needs. Naming what is wrong with a huge object would take seconds. */
const MAX_NAMES = 10_000;

/**
 * JSON.parse, without the two ways in which it changes a meaning silently. A name that is given twice is refused.
 * A number that would be rounded is read as Infinity, which no schema accepts, so the error names its field.
 */
export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The rest of V8's message can quote the body, tokens included.
    const hint = /position \d+|^Unexpected (token '.'|end)/.exec(messageOf(error));
    throw invalid({ path: "", message: `is not valid JSON${hint ? ` (${hint[0]})` : ""}` });
  }

  const objects: Set<string>[] = [];
  let rounds = false;
  for (const token of text.match(TOKEN) ?? []) {
    if (token === "{") objects.push(new Set());
    else if (token === "}") objects.pop();
    else if (!token.startsWith('"')) rounds ||= isRounded(token);
    else if (token.endsWith(":")) {
      const string = token.slice(0, token.lastIndexOf('"') + 1);
      const name = string.includes("\\") ? JSON.parse(string) : string.slice(1, -1);
      if (objects.at(-1)?.size === MAX_NAMES)
        throw invalid({ path: "", message: `has an object of over ${MAX_NAMES} fields` });
      if (objects.at(-1)?.has(name)) throw invalid({ path: name.slice(0, 100), message: "is given twice" });
      objects.at(-1)?.add(name);
    }
  }
  return rounds ? JSON.parse(text.replace(TOKEN, (token) => (isRounded(token) ? "1e999" : token))) : value;
}

function isRounded(token: string): boolean {
  if (!/^-?\d/.test(token) || /^[\d.-]{1,15}$/.test(token)) return false;
  const number = Number(token);
  return !Number.isFinite(number) || !Big(token).eq(number);
}
