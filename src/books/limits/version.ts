import { z } from "@hono/zod-openapi";
import { Refusal } from "../../platform/refusal.ts";
import { changeable, wholeNumber } from "../../platform/schema/fields.ts";

// A PUT that names the version that its sender saw cannot undo a later one, however late it arrives.

export const versionShape = z.int().openapi({ description: "How often a `PUT` has set it.", example: 1 });

export const versionSeen = changeable(wholeNumber(0, 2 ** 31 - 1)).openapi({
  description: "The version that you saw, or 0 to create it. If it is at another, nothing changes.",
  example: 0,
});

/** The refusal shows the counterparty or instrument as it is now, if there is one. */
export function versionConflict(
  kind: "counterparty" | "instrument",
  now: { version: number } | undefined,
  seen: number,
) {
  const detail = !now
    ? `There is no such ${kind}. Send version 0 to create it.`
    : seen === 0
      ? `The ${kind} exists already, at version ${now.version}.`
      : `The ${kind} is at version ${now.version}, not ${seen}.`;
  return new Refusal("version_conflict", detail, { [kind]: now });
}
