import { execFile } from "node:child_process";
import { appendFileSync, chmodSync, chownSync, mkdirSync, mkdtempSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { startPostgres } from "../../../src/dev/postgres.ts";
import { postgresProgram } from "../../../src/dev/programs.ts";
import { runCli } from "../../support/processes.ts";
import { startProxy } from "../../support/proxy.ts";
import { startAddress } from "./address.ts";
import { until } from "./until.ts";

// A standby is copied whole, so a short log keeps that quick.
const SETTINGS = { max_connections: "200", wal_retrieve_retry_interval: "100ms", wal_init_zero: "off" };

const newFolder = () => mkdtempSync(join(tmpdir(), "firmquote-postgres-"));

/** Runs statements on one server, in a session of their own, and gives the rows of the last. */
export async function ask({ url }, ...statements) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    let rows;
    for (const statement of statements) ({ rows } = await client.query(statement));
    return rows;
  } finally {
    await client.end();
  }
}

export const configure = (server, name, value) =>
  ask(server, `alter system set ${name} = '${value}'`, "select pg_reload_conf()");

/** A migrated primary and a streaming standby. `url` is a name that follows promotions. */
export class PostgresPair {
  /** The standby's way to the primary, which can be cut. */
  link;
  #servers = [];

  static async start({ synchronous = true } = {}) {
    const pair = Object.assign(new PostgresPair(), { synchronous });
    const dir = newFolder();
    pair.primary = await pair.#start(dir);
    pair.owner = statSync(join(dir, "data"));
    const { code, stderr } = await runCli(["migrate"], { DATABASE_URL: pair.primary.url });
    if (code !== 0) throw new Error(stderr);
    pair.address = await startAddress(pair.primary.url);
    await pair.addStandby();
    return pair;
  }

  get url() {
    return this.address.url;
  }

  /** Copies the primary, and resolves once the copy has caught up. */
  async addStandby() {
    const [dir, { uid, gid }] = [newFolder(), this.owner];
    const data = join(dir, "data");
    chmodSync(dir, 0o711);
    mkdirSync(data, { mode: 0o700 });
    chownSync(data, uid, gid);
    writeFileSync(join(dir, "password"), new URL(this.primary.url).password, { mode: 0o600 });
    const args = [`--dbname=${this.primary.url}`, `--pgdata=${data}`, "--checkpoint=fast", "--no-sync", "-R"];
    await promisify(execFile)(postgresProgram("pg_basebackup"), args, { uid, gid, cwd: "/" });

    await this.link?.close();
    this.link = await startProxy(this.primary.url);
    const settings = `primary_conninfo = '${this.link.url}'\nsynchronous_standby_names = ''\n`;
    appendFileSync(join(data, "postgresql.auto.conf"), settings);
    this.standby = await this.#start(dir);
    if (this.synchronous) await configure(this.primary, "synchronous_standby_names", "*");
    const state = this.synchronous ? "sync" : "async";
    const streaming = `select from pg_stat_replication where state = 'streaming' and sync_state = '${state}'`;
    await until("the standby streams", async () => (await ask(this.primary, streaming)).length > 0);
    await this.caughtUp();
  }

  async caughtUp() {
    const [{ lsn }] = await ask(this.primary, "select pg_current_wal_flush_lsn() as lsn");
    const replayed = `select where pg_last_wal_replay_lsn() >= '${lsn}'`;
    await until("the standby has caught up", async () => (await ask(this.standby, replayed)).length > 0);
  }

  /** Promotes the standby, and points the name at it. It gives the old primary, which is left as it is. */
  async promote() {
    const old = this.primary;
    await ask(this.standby, "select pg_promote()");
    [this.primary, this.standby] = [this.standby, undefined];
    this.address.pointAt(this.primary);
    return old;
  }

  async close() {
    this.address?.close();
    await this.link?.close();
    await Promise.all(this.#servers.map((server) => server.destroy()));
  }

  async #start(dir) {
    const server = await startPostgres({ dir, settings: SETTINGS });
    this.#servers.push(server);
    return server;
  }
}
