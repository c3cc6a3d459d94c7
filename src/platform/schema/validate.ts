import type { z } from "@hono/zod-openapi";
import { type FieldError, invalid } from "../refusal.ts";

const MAX_ERRORS = 20;
const MAX_PATH_LENGTH = 200;

/** Gives the clean value, or throws a 400 that names each bad field and the cause. */
export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  // Asked for only now, because parsing with options is several times slower.
  const issues = schema.safeParse(input, { error: explain }).error?.issues ?? [];
  throw invalid(...issues.slice(0, MAX_ERRORS).flatMap(fieldErrors).slice(0, MAX_ERRORS));
}

function fieldErrors(issue: z.core.$ZodIssue): FieldError[] {
  const at = (path: PropertyKey[]) => path.join(".").slice(0, MAX_PATH_LENGTH);
  // Of a value that may take several forms, name what is wrong inside the first, if it is of that form at all.
  const inner = issue.code === "invalid_union" ? (issue.errors[0] ?? []) : [];
  if (inner.some(({ code, path }) => code === "custom" || path.length > 0)) {
    return inner.flatMap((cause) => fieldErrors({ ...cause, path: [...issue.path, ...cause.path] }));
  }
  if (issue.code !== "unrecognized_keys") return [{ path: at(issue.path), message: issue.message }];
  return issue.keys.slice(0, MAX_ERRORS).map((key) => ({ path: at([...issue.path, key]), message: issue.message }));
}

/** Messages that read on from the name of a field. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required";
  if (typeof issue.input === "number" && !Number.isFinite(issue.input)) {
    return "has more digits than a JSON number holds: send it as a string";
  }
  switch (issue.code) {
    case "invalid_type":
      return `must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}`;
    case "invalid_value":
      return `must be ${issue.values.map((value) => JSON.stringify(value)).join(" or ")}`;
    case "too_small":
      return issue.origin === "string" || issue.origin === "array"
        ? "must not be empty"
        : `must be at least ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}${issue.origin === "string" ? " characters long" : ""}`;
    case "invalid_key":
      return issue.issues[0]?.message;
    default:
      return undefined;
  }
}

const TYPE_NAMES: Record<string, string> = {
  int: "a whole number",
  object: "an object",
  record: "an object",
  array: "an array",
  boolean: "true or false",
};
