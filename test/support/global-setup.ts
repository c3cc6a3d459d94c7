import { startStores } from "./stores.ts";

/** The servers that test files share. Each file clones the migrated database, and so gets its own Redis prefix too. */
export default async function setup(project) {
  const stores = await startStores();
  project.provide("shared", { databaseUrl: stores.postgres.url, redisUrl: stores.redis.url });
  return stores.close;
}
