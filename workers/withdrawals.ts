import { firstAcceptsIn } from "../src/arrival/inbox/first-accepts.ts";
import type { Inbox } from "../src/arrival/inbox/inbox.ts";
import { cancelClosingWithoutAccept } from "../src/arrival/withdrawals/closing.ts";
import type { WithdrawalRecords } from "../src/arrival/withdrawals/records.ts";
import type { InTransaction } from "../src/books/quotes/mass-cancel.ts";
import { abandonedMassCancels, finishMassCancel } from "../src/books/quotes/mass-cancel.ts";
import type { Withdrawals } from "../src/commands/withdrawals/withdrawals.ts";
import { WAITS } from "../src/platform/bounds.ts";
import { Outage } from "../src/platform/errors.ts";
import { closeAll, every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import { isLockTimeout } from "../src/platform/postgres/errors.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";

const REST_MS = 200;

interface Needs {
  postgres: Postgres;
  inbox: Inbox;
  records: WithdrawalRecords;
  withdrawals: Withdrawals;
  log: Log;
}

/** Finishes what edges left undone of withdrawals. */
export function workWithdrawals({ postgres, inbox, records, withdrawals, log }: Needs): Running {
  let after: string | undefined;
  const inTransaction: InTransaction = (work) => postgres.transaction(work, "default", { lockWaitMs: WAITS.maxLockMs });
  const loops = [
    every(REST_MS, "finishing withdrawals", log, async () =>
      eachInTurn(await records.due(), (id) => withdrawals.finish(id)),
    ),
    every(REST_MS, "pulling prices", log, async () => void (await withdrawals.latePrices.catchUp())),
    every(REST_MS, "finishing mass cancels", log, async () =>
      eachInTurn(await abandonedMassCancels(postgres), (serial) =>
        finishMassCancel(inTransaction, serial, firstAcceptsIn(inbox)),
      ),
    ),
    every(REST_MS, "cancelling quotes whose earlier accept is gone", log, async () => {
      after = await cancelClosingWithoutAccept(postgres, inbox, after);
    }),
  ];
  return { close: () => closeAll(loops) };
}

/** One that fails holds up no other, unless a store is down. */
async function eachInTurn<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const failures: unknown[] = [];
  for (const item of items) {
    await work(item).catch((error) => {
      if (error instanceof Outage && !isLockTimeout(error)) throw error;
      failures.push(error);
    });
  }
  if (failures.length > 0) throw failures[0];
}
