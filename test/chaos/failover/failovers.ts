// A failover gives the time of the promotion, and `mend`, which gives the new primary a standby of its own.

import { configure } from "../../failover/support/postgres-pair.ts";

/** The old primary stays as it is until trading has gone on. */
const ofPostgres =
  (fail) =>
  async ({ postgres }) => {
    await fail(postgres.primary);
    const old = await postgres.promote();
    return { promoted: new Date(), mend: () => old.destroy().then(() => postgres.addStandby()) };
  };

const ofRedis =
  (fail) =>
  async ({ redis }) => {
    await fail(redis);
    await redis.promoted();
    const promoted = new Date();
    await redis.announced();
    return { promoted, mend: () => redis.rejoin() };
  };

export const FAILOVERS = {
  "kill postgres": ofPostgres((primary) => primary.kill()),
  "freeze postgres": ofPostgres((primary) => primary.signal("SIGSTOP")),
  "switch postgres": ofPostgres((primary) => configure(primary, "default_transaction_read_only", "on")),
  "kill redis": ofRedis(({ primary }) => primary.kill()),
  "freeze redis": ofRedis(({ primary }) => primary.signal("SIGSTOP")),
  "switch redis": ofRedis((group) => group.switchOver()),
};
