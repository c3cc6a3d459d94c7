// A failover resolves at the promotion, with a function that gives the new primary a standby of its own.

import { configure } from "../../failover/support/postgres-pair.ts";

/** The old primary stays as it is until trading has gone on. */
const ofPostgres =
  (fail) =>
  async ({ postgres }) => {
    await fail(postgres.primary);
    const old = await postgres.promote();
    return async () => {
      await old.destroy();
      await postgres.addStandby();
    };
  };

const ofRedis =
  (fail) =>
  async ({ redis }) => {
    await fail(redis);
    await redis.promoted();
    return () => redis.rejoin();
  };

export const FAILOVERS = {
  "kill postgres": ofPostgres((primary) => primary.kill()),
  "freeze postgres": ofPostgres((primary) => primary.signal("SIGSTOP")),
  "switch postgres": ofPostgres((primary) => configure(primary, "default_transaction_read_only", "on")),
  "kill redis": ofRedis(({ primary }) => primary.kill()),
  "freeze redis": ofRedis(({ primary }) => primary.signal("SIGSTOP")),
  "switch redis": ofRedis((group) => group.switchOver()),
};
