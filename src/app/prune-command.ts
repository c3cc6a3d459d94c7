import { firstAcceptsIn } from "../arrival/inbox/first-accepts.ts";
import { Inbox } from "../arrival/inbox/inbox.ts";
import { prune, type Tally } from "../ops/prune/prune.ts";
import { counted } from "../ops/words.ts";
import { SetupError } from "../platform/errors.ts";
import { Postgres } from "../platform/postgres/pool.ts";
import { createRedis } from "../platform/redis.ts";
import { time } from "../platform/schema/fields.ts";
import { checkDatabase } from "./check-database.ts";
import { withStoreUrls } from "./local-database.ts";
import { checkGrants } from "./schema.ts";
import type { Env } from "./settings.ts";
import { connectRedis, readDeployment } from "./stores.ts";

const PROGRESS_MS = 10_000;

export async function pruneCommand(env: Env, options: { before: string }): Promise<void> {
  const { data: before, error } = time.safeParse(options.before);
  if (error) throw new SetupError(`--before ${error.issues[0]?.message}.`);

  await withStoreUrls(env, async (databaseUrl, redisUrl) => {
    // Unlike other commands, it holds locks beside trading, so its statements keep their time-out.
    const postgres = new Postgres(databaseUrl, { connections: 1 });
    const redis = createRedis(redisUrl);
    try {
      await checkDatabase(postgres);
      await checkGrants(postgres);
      await connectRedis(redis);
      const { prefix } = await readDeployment(postgres);
      await report(prune(postgres, firstAcceptsIn(new Inbox({ redis, prefix })), before), before);
    } finally {
      redis.disconnect();
      await postgres.close();
    }
  });
}

async function report(tallies: AsyncIterable<Tally>, before: string): Promise<void> {
  let tally: Tally = { deleted: 0, undelivered: 0, busy: 0 };
  const progress = setInterval(() => console.error(`${counted(tally.deleted, "quote")} so far.`), PROGRESS_MS);
  try {
    for await (const latest of tallies) tally = latest;
  } finally {
    clearInterval(progress);
  }
  const { deleted, undelivered, busy } = tally;
  console.log(`Pruned ${counted(deleted, "quote")} that ended before ${before}.`);
  if (undelivered > 0) console.log(`Kept ${counted(undelivered, "quote")} whose events a webhook is still to get.`);
  if (busy > 0) console.log(`Kept ${counted(busy, "quote")} that an accept or another call had just reached.`);
}
