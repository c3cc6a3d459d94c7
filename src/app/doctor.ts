import { z } from "zod";
import { listen } from "../api/http/server.ts";
import { RECORD_FORMAT } from "../arrival/format.ts";
import { inspectStoredSecrets } from "../delivery/stored-secrets.ts";
import { findNewerRecords } from "../ops/newer-records.ts";
import { describeReleases, edgesAheadOfWorkers, listProcesses, workersFormat } from "../ops/processes.ts";
import { counted } from "../ops/words.ts";
import { Cipher } from "../platform/cipher.ts";
import { messageOf } from "../platform/errors.ts";
import { Postgres, withPostgres } from "../platform/postgres/pool.ts";
import type { Keyspace } from "../platform/redis.ts";
import { createRedis, infoField } from "../platform/redis.ts";
import { Signer } from "../platform/signer.ts";
import { checkDatabase } from "./check-database.ts";
import { tryRedis } from "./redis-trial.ts";
import { checkGrants } from "./schema.ts";
import { EdgeSettings, type Env, readSettings, WorkerSettings } from "./settings.ts";
import { checkCanCommit, checkRedis, checkWitnesses, connectRedis, joinDeployment, readDeployment } from "./stores.ts";

/** An error is what would keep an edge from starting or serving, or an accept from being decided. */
type Level = "ok" | "warning" | "error";

class Findings {
  hasErrors = false;

  add(level: Level, text: string): void {
    this.hasErrors ||= level === "error";
    console.log(`${level.padEnd(8)} ${text}`);
  }

  /** Runs a check. What it throws is a finding, and does not stop the checks after it. */
  async check(run: () => unknown, level: Level = "error"): Promise<void> {
    try {
      await run();
    } catch (error) {
      this.add(level, messageOf(error));
    }
  }
}

/** Runs the checks that an edge runs as it starts, and says whether an edge would start. Nothing is changed. */
export async function doctor(env: Env): Promise<boolean> {
  const findings = new Findings();
  const settings = await examineSettings(env, findings);
  const { DATABASE_URL, REDIS_URL, FIRMQUOTE_SECRET } = settings;
  if (DATABASE_URL) await findings.check(() => examinePostgres(DATABASE_URL, FIRMQUOTE_SECRET, findings));
  if (REDIS_URL) await findings.check(() => examineRedis(REDIS_URL, findings));
  if (DATABASE_URL && REDIS_URL && !findings.hasErrors)
    await findings.check(() => examineBooks(DATABASE_URL, REDIS_URL, findings));
  return !findings.hasErrors;
}

/** Gives the valid settings. Each is read alone, so that one bad setting hides no other. */
async function examineSettings(env: Env, findings: Findings): Promise<Partial<EdgeSettings>> {
  const settings: Partial<EdgeSettings> = {};
  for (const [name, schema] of Object.entries({ ...WorkerSettings.shape, ...EdgeSettings.shape })) {
    const read = () => Object.assign(settings, readSettings(env, z.object({ [name]: schema })));
    await findings.check(read, name in EdgeSettings.shape ? "error" : "warning");
  }
  const { HOST, PUBLIC_URL } = settings;
  // On any free port: PORT is rightly taken where an edge is running.
  if (HOST) await findings.check(async () => (await listen(() => new Response(), HOST, 0, "PORT")).close());
  if (!findings.hasErrors) findings.add("ok", "The settings are valid.");

  if (!env.PUBLIC_URL) {
    findings.add("warning", "PUBLIC_URL is not set, so links name HOST and PORT. Set it to the proxy's address.");
  } else if (PUBLIC_URL?.startsWith("http:")) {
    findings.add("warning", "PUBLIC_URL is plain http, so keys travel in the clear. Put a proxy with TLS in front.");
  }
  if (!env.FIRMQUOTE_ALARM_URL) {
    findings.add("warning", "FIRMQUOTE_ALARM_URL is not set, so alarms call nobody. Set it, or alert on /metrics.");
  }
  return settings;
}

async function examinePostgres(url: string, secrets: string[] | undefined, findings: Findings): Promise<void> {
  const postgres = new Postgres(url, { connections: 1 });
  try {
    const { newer } = await checkDatabase(postgres);
    await checkGrants(postgres);
    await checkCanCommit(postgres);
    findings.add("ok", "Postgres is durable, its schema is up to date, and the role has its grants.");
    if (newer.length > 0)
      findings.add("ok", `This release can serve with a later one's migrations: ${newer.join(", ")}.`);
    if (secrets) await examineSecrets(postgres, secrets, findings);
  } finally {
    await postgres.close();
  }
}

async function examineSecrets(postgres: Postgres, secrets: string[], findings: Findings): Promise<void> {
  // The very write that an edge makes, so that a standby is found out too.
  await postgres.transaction(async (tx) => {
    await joinDeployment(tx, new Signer(secrets));
    await tx.rollBack();
  });
  findings.add("ok", "The deployment takes this FIRMQUOTE_SECRET.");
  const { outdated, warning } = await inspectStoredSecrets(postgres, new Cipher(secrets));
  if (warning) findings.add("warning", warning);
  if (outdated.length > 0) {
    findings.add(
      "warning",
      "Some secrets of webhooks or relays are in the clear, or not under exactly this FIRMQUOTE_SECRET. Start an edge or a worker with it, which encrypts them.",
    );
  }
}

async function examineRedis(url: string, findings: Findings): Promise<void> {
  const redis = createRedis(url);
  try {
    for (const warning of checkRedis(await connectRedis(redis))) findings.add("warning", `${warning}.`);
    if (infoField(await redis.info("memory"), "maxmemory") === "0") {
      findings.add("warning", "Redis has no memory limit, so a flood of accepts can exhaust its host. Set maxmemory.");
    }
    await tryRedis(url);
    findings.add("ok", "Redis runs the scripts, and is fit to hold accepts.");
  } finally {
    redis.disconnect();
  }
}

async function examineBooks(databaseUrl: string, redisUrl: string, findings: Findings): Promise<void> {
  const redis = createRedis(redisUrl);
  try {
    await connectRedis(redis);
    await withPostgres(databaseUrl, async (postgres) => {
      await checkWitnesses(postgres, redis);
      await examineReleases(postgres, { redis, prefix: (await readDeployment(postgres)).prefix }, findings);
    });
  } finally {
    redis.disconnect();
  }
}

async function examineReleases(postgres: Postgres, keyspace: Keyspace, findings: Findings): Promise<void> {
  const processes = await listProcesses(postgres);
  for (const line of describeReleases(processes)) findings.add("ok", `Running release ${line}.`);
  if (processes.length === 0) findings.add("ok", "No edge or worker is running.");
  const gap = edgesAheadOfWorkers(processes);
  if (gap) findings.add("warning", gap);

  const readable = workersFormat(processes) ?? RECORD_FORMAT;
  const formats = await findNewerRecords(postgres, keyspace, Math.min(readable, RECORD_FORMAT));
  const stalled = formats.filter((v) => v > readable).length;
  if (stalled > 0) {
    findings.add(
      "error",
      `No running worker can read ${counted(stalled, "record")} of accepts or withdrawals. Start a worker of the newest release that has run.`,
    );
  } else if (
    formats.length > 0 ||
    processes.some(({ role, recordFormat }) => role === "edge" && recordFormat > RECORD_FORMAT)
  ) {
    findings.add(
      "warning",
      `A newer release has ${counted(formats.length, "record")} waiting that this one cannot read, and its edges may add more. Keep one of its workers until this warning has gone.`,
    );
  } else findings.add("ok", "This release can read every record that waits.");
}
