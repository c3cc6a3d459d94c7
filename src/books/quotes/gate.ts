import { advisoryLock } from "../../platform/postgres/sql.ts";

// Whatever makes a quote, an order or a match passes a gate, which a mass cancel shuts for the moment of its first
// commit. So each of those is either committed before the mass cancel, and covered by it, or sees it.

const GATE = "gate";

/** It comes late in the lock order, so that whoever is inside waits for no row. Read halts and mass cancels after it. */
export const PASS_GATE = advisoryLock(GATE, "shared");
export const SHUT_GATE = advisoryLock(GATE);
