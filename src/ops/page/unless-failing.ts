import type { Edge } from "../../edge-parts.ts";
import { reportUnlessOutage } from "../../lib/internal-errors.ts";
import { within } from "../../lib/time.ts";

const TIMEOUT_MS = 3000;

/** The page matters most when something is wrong, so it goes without any part that fails or is slow. */
export function unlessFailing<T>({ log }: Edge, work: Promise<T>): Promise<T | undefined> {
  return within(TIMEOUT_MS, work).catch((error) => {
    reportUnlessOutage(log, "a part of the ops page cannot be read", error);
    return undefined;
  });
}
