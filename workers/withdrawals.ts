import type { WithdrawalRecords } from "../src/arrival/withdrawals/records.ts";
import { abandonedMassCancels } from "../src/books/quotes/mass-cancel.ts";
import type { Withdrawals } from "../src/commands/withdrawals/withdrawals.ts";
import { Outage } from "../src/platform/errors.ts";
import { closeAll, every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import { isLockTimeout } from "../src/platform/postgres/errors.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";

const REST_MS = 200;

interface Needs {
  postgres: Postgres;
  records: WithdrawalRecords;
  withdrawals: Withdrawals;
  log: Log;
}

/** Finishes what edges left undone of withdrawals. */
export function workWithdrawals({ postgres, records, withdrawals, log }: Needs): Running {
  let after: string | undefined;
  const loops = [
    every(REST_MS, "finishing withdrawals", log, async () =>
      eachInTurn(await records.due(), (id) => withdrawals.finish(id)),
    ),
    every(REST_MS, "finishing mass cancels", log, async () =>
      eachInTurn(await abandonedMassCancels(postgres), (serial) => withdrawals.finishMassCancel(serial)),
    ),
    every(REST_MS, "cancelling quotes whose earlier accept is gone", log, async () => {
      after = await withdrawals.cancelDeserted(after);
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
