import type { Inbox } from "../src/arrival/inbox/inbox.ts";
import type { ArrivalCursor } from "../src/arrival/inbox/saved.ts";
import { listSaved } from "../src/arrival/inbox/saved.ts";
import { BOUNDS } from "../src/platform/bounds.ts";
import type { Running } from "../src/platform/every.ts";
import { every } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";
import { instant } from "../src/platform/time.ts";

interface Needs {
  postgres: Postgres;
  inbox: Inbox;
  restMs: number;
  log: Log;
}

/** Puts accepts that were saved in Postgres back into the inbox, if Redis has lost them. */
export function workRecovery({ postgres, inbox, restMs, log }: Needs): Running {
  // The cursor cycles through all saved accepts, so that those which stay undecided hide no later ones.
  let after: ArrivalCursor | undefined;
  return every(restMs, "recovering saved accepts", log, async () => {
    const saved = await postgres.run(listSaved({ after, ageMs: restMs, limit: BOUNDS.batch }));
    const recovered = await inbox.recover(saved);
    const last = saved[BOUNDS.batch - 1];
    after = last && [instant(last.attempt.receivedAt), last.quoteId];
    return recovered > 0 && after !== undefined;
  });
}
