import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { RECORD_FORMAT } from "../arrival/format.ts";
import { groupBy } from "../platform/collections.ts";
import { every, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { type Sql, sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { ALIVE_MS, BEAT_MS } from "./heartbeat.ts";
import { counted } from "./words.ts";

// Which edges and workers use a database. They are known by what they write to its tables: sessions say nothing behind
// a pooler, under another `application_name` or beside another deployment.

const RELEASE: string = createRequire(import.meta.url)("firmquote/package.json").version;
const WATCH_MS = 100;
/** However old the signs are, they are watched for this long: Postgres may have only just come back, or thawed. */
const LEAST_WATCH_MS = 1.5 * BEAT_MS;

export interface Process {
  role: "edge" | "worker";
  release: string;
  /** The newest format of records in Redis that the process reads. */
  recordFormat: number;
  host: string;
  pid: number;
}

/** Keeps this process in the list of those that run. */
export function announceProcess(db: Queryable, role: Process["role"], log: Log): Running {
  const id = randomUUID();
  return every(BEAT_MS, "announcing this process", log, () =>
    db.query(sql`
      with forgotten as (
        delete from process_heartbeats where id in (
          select id from process_heartbeats where id <> ${id} and seen_at < now() - interval '1 hour' for update skip locked)
      )
      insert into process_heartbeats (id, role, release, record_format, host, pid, seen_at)
      values (${id}, ${role}, ${RELEASE}, ${RECORD_FORMAT}, ${hostname()}, ${process.pid}, clock_timestamp())
      on conflict (id) do update set seen_at = excluded.seen_at`),
  );
}

const PROCESS = sql`role, release, record_format as "recordFormat", host, pid`;

/** One that has stopped stays in the list for a few seconds. */
export const listProcesses = (db: Queryable) =>
  db.query<Process>(sql`
    select ${PROCESS} from process_heartbeats where seen_at > now() - ${ALIVE_MS} * interval '1 ms'
    order by release, role, host, pid`);

const SHOWN_PER_ROLE = 10;

/** A line for each release, such as `0.3.0: 1 edge (pid 7 on a), 2 workers (pid 7 on b, pid 7 on c)`. */
export function describeReleases(processes: Process[]): string[] {
  const place = ({ pid, host }: Process) => `pid ${pid} on ${host}`;
  return [...groupBy(processes, ({ release }) => release)].map(([release, ofRelease]) => {
    const roles = [...groupBy(ofRelease, ({ role }) => role)].map(([role, all]) => {
      const more = all.length > SHOWN_PER_ROLE ? ", and more" : "";
      return `${counted(all.length, role)} (${all.slice(0, SHOWN_PER_ROLE).map(place).join(", ")}${more})`;
    });
    return `${release}: ${roles.join(", ")}`;
  });
}

/** The newest format of records that some worker reads. Undefined if none is running. */
export function workersFormat(processes: Process[]): number | undefined {
  const formats = processes.flatMap(({ role, recordFormat }) => (role === "worker" ? recordFormat : []));
  return formats.length > 0 ? Math.max(...formats) : undefined;
}

/** A warning, if an edge can write records that no running worker reads. */
export function edgesAheadOfWorkers(processes: Process[]): string | undefined {
  const readable = workersFormat(processes) ?? Infinity;
  const release = processes.find(({ recordFormat }) => recordFormat > readable)?.release;
  return (
    release && `An edge runs release ${release}, and no worker does. Requests that use its new features wait for one.`
  );
}

/** A time in the database that keeps moving while a process runs. Only a heartbeat says which process. */
type Sign = { id: string; at: string; ageMs: number } & (Process | { role?: undefined });

const timeOf = (time: Sql) =>
  sql`(${time})::text as at, 1000 * date_part('epoch', clock_timestamp() - (${time})) as "ageMs"`;

/** By table. A schema of an earlier release lacks some of them. */
const SIGNS: Record<string, Sql> = {
  process_heartbeats: sql`select id, ${timeOf(sql`seen_at`)}, ${PROCESS} from process_heartbeats
    order by release, role, host, pid`,
  // Since 0.2.0 every process leaves a witness twice a second, however idle it is.
  witnesses: sql`select 'witness' as id, ${timeOf(sql`max(written_at)`)} from witnesses having count(*) > 0`,
  // All that 0.1.0 writes when idle. One of its edges keeps the lease 12 s ahead.
  alarm_journals: sql`select channel as id, ${timeOf(sql`lease_ends_at - interval '12 s'`)} from alarm_journals`,
};

async function readSigns(db: Queryable): Promise<Sign[]> {
  const tables = await db.query<{ name: string }>(
    sql`select tablename as name from pg_tables where schemaname = current_schema()`,
  );
  const signs: Sign[] = [];
  for (const [table, query] of Object.entries(SIGNS)) {
    if (tables.some(({ name }) => name === table)) signs.push(...(await db.query<Sign>(query)));
  }
  return signs;
}

/** Watches a database for edges and workers, from the moment when it is made. */
export class ProcessWatch {
  /** Counted in rests and not by the clock, so that a stall of the whole machine does not pass for silence. */
  #watchedMs = 0;

  static async start(db: Queryable): Promise<ProcessWatch> {
    return new ProcessWatch(db, await readSigns(db));
  }

  private constructor(
    private readonly db: Queryable,
    private readonly before: Sign[],
  ) {}

  /** Names those that have written since the start, if any has. It waits until every other has been silent for `silenceMs`. */
  async findServing(silenceMs = ALIVE_MS): Promise<string | undefined> {
    const isSame = (a: Sign) => (b: Sign) => a.id === b.id && a.at === b.at;
    const watchMsFor = ({ ageMs }: Sign) => Math.max(LEAST_WATCH_MS, silenceMs - Math.max(0, ageMs));
    for (; ; this.#watchedMs += await sleep(WATCH_MS, WATCH_MS)) {
      const signs = await readSigns(this.db);
      const mayMove = (sign: Sign) => signs.some(isSame(sign)) && this.#watchedMs < watchMsFor(sign);
      if (this.before.some(mayMove)) continue;
      const moved = signs.filter((sign) => !this.before.some(isSame(sign)));
      return moved.length > 0 ? this.#describe(moved) : undefined;
    }
  }

  async #describe(moved: Sign[]): Promise<string> {
    const named = moved.flatMap((sign) => (sign.role ? sign : []));
    if (named.length > 0) return `release ${describeReleases(named).join("; release ")}`;
    const sessions = await this.db.query<{ host: string }>(sql`
      select distinct host(client_addr) from pg_stat_activity
      where datname = current_database() and application_name = 'firmquote' and pid <> pg_backend_pid()
        and client_addr is not null order by 1`);
    const hosts = sessions.map(({ host }) => host).join(", ");
    return `edges or workers that give no name, as in release 0.2.0${hosts && ` (firmquote's sessions come from ${hosts})`}`;
  }
}
