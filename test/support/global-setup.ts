import { execFileSync } from "node:child_process";
import { bundlePrograms } from "./bundle.ts";
import { startStores } from "./stores.ts";

/**
 * Builds, so that no test runs stale code, and starts the servers that test files share. Each file clones the migrated
 * database, and so gets its own Redis prefix too.
 */
export default async function setup(project) {
  let bundle;
  async function build() {
    execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
    bundle?.remove();
    bundle = await bundlePrograms();
    project.provide("programs", bundle.programs);
  }
  await build();
  project.onTestsRerun(build);

  const stores = await startStores();
  project.provide("shared", { databaseUrl: stores.postgres.url, redisUrl: stores.redis.url });
  return () => stores.close().finally(bundle.remove);
}
