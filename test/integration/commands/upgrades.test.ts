// `migrate` beside running processes. test/rollout does the same with the real 0.2.0, and the chaos run under load.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import pg from "pg";
import { levels } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import { ProcessWatch } from "../../../src/ops/processes.ts";
import { withPostgres } from "../../../src/platform/postgres/pool.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, outcomeOf, standingHolder, whileLocked } from "../../support/helpers.ts";
import { NextRelease } from "../../support/next-release.ts";
import { runCli } from "../../support/processes.ts";
import { newDatabase } from "../../support/shared.ts";
import { startReceiver } from "../http/receiver.ts";
import { asOps, IN_TIME } from "../ops/support.ts";
import { tickerOf, twoWay } from "../prices/support.ts";
import { tour } from "../reference/tour.ts";

const { version } = JSON.parse(readFileSync("package.json"));
const app = await deployForFile();
const partner = await app.counterparty();
const receiver = await startReceiver();
const [[edge], [worker]] = [app.edges, app.workers];

/** Each test's release has the migrations that the tests before it ran. */
const history = {};
function releaseWith(migrations) {
  const next = new NextRelease();
  onTestFinished(next.remove);
  for (const [name, text] of Object.entries({ ...history, ...migrations })) next.addMigration(name, text);
  return next;
}

const listed = () => app.sql("select name, breaking from firmquote_migrations where name like '9%' order by id");
const isValid = async (index) =>
  (await app.sql("select indisvalid from pg_index where indexrelid = to_regclass($1)", index))[0]?.indisvalid;

describe("a compatible migration", () => {
  test("waits for a long transaction without holding trading up, and the older release serves on", async () => {
    history["9001_column"] = "-- Compatible\nalter table trades add column venue text; -- No line end follows.";
    const migrating = await whileLocked(app, "select from trades", [], async () => {
      const child = spawn(process.execPath, [releaseWith().programs.cli, "migrate"], { env: app.env });
      onTestFinished(() => child.kill());
      const exited = once(child, "close");
      expect(String(await once(child.stdout, "data"))).toMatch(/^9001_column is waiting for a table \(.*pid \d+/);
      for (let i = 0; i < 5; i++) await app.trade(partner);
      expect(await listed()).toEqual([]);
      return { exited };
    });
    expect(await migrating.exited).toEqual([0, null]);
    expect(await listed()).toEqual([{ name: "9001_column", breaking: false }]);

    await app.trade(partner);
    expect(await app.cli("migrate")).toMatchObject({ code: 0, stdout: "The schema is up to date.\n" });
    const doctor = await app.cli("doctor");
    expect([doctor.code, doctor.stdout]).toEqual([0, expect.stringMatching(/can serve with.*9001_column/)]);
  });

  test("builds an index again that a failure left invalid, and leaves none behind itself", async () => {
    const index = "index concurrently if not exists trades_by_price on trades (price)";
    const failed = await releaseWith({ "9002_index": `-- Compatible\ncreate unique ${index};` }).cli(
      "migrate",
      app.env,
    );
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/9002_index failed.*unique index/) });
    expect(await isValid("trades_by_price")).toBeUndefined();

    await expect(app.sql(`create unique ${index}`)).rejects.toThrow("unique index");
    expect(await isValid("trades_by_price")).toBe(false);
    history["9002_index"] = `-- Compatible\ncreate ${index};`;
    const next = releaseWith();
    const runs = await Promise.all([1, 2].map(() => next.cli("migrate", app.env)));
    expect(runs.map(({ code }) => code)).toEqual([0, 0]);
    expect(runs.filter(({ stdout }) => stdout.includes("Ran 9002_index."))).toHaveLength(1);
    expect(await isValid("trades_by_price")).toBe(true);
  });

  test("is undone if it keeps its lock for long", async () => {
    const slow = "-- Compatible\nalter table prunes add column slow int; select pg_sleep(30);";
    const { code, stderr } = await releaseWith({ "9003_slow": slow }).cli("migrate", app.env);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/9003_slow failed and changed nothing.*too long/)]);
    expect(await app.count("pg_attribute where attname = 'slow'")).toBe(0);
  });

  test("may add a column to any table under statements that are prepared already", async () => {
    const [{ tick }, page] = [tickerOf(app), await standingHolder(app, partner)];
    async function trade(mid) {
      expect(await outcomeOf(partner.accept((await tick(twoWay(partner, mid, { reserve: true }))).offer))).toBe(
        "accepted",
      );
      const { id } = await ok(app.desk.post(`/v1/quotes/${(await app.quote(partner)).id}/replace`, { ttlSeconds: 60 }));
      await ok(app.desk.post(`/v1/quotes/${id}/cancel`));
      await Promise.all([ok(page.get("/v1/page")), ok(partner.get("/v1/events"))]);
    }
    await trade(10);
    for (const { tablename } of await app.sql("select tablename from pg_tables where schemaname = 'public'")) {
      await app.sql(`alter table ${tablename} add column added_later int`);
    }
    await trade(11);
    await tour(app.url, app.desk.secret, receiver.url);
    for (const { output } of [edge, worker]) expect(output).not.toMatch(/cached plan|added_later/);
  });
});

test("doctor and /ops show the releases that are running", async () => {
  const place = ({ pid }) => `(pid ${pid} on ${hostname()})`;
  const line = `${version}: 1 edge ${place(edge)}, 1 worker ${place(worker)}`;
  await expect.poll(async () => (await app.cli("doctor")).stdout, IN_TIME).toContain(`Running release ${line}.`);
  await expect.poll(async () => (await asOps(app, "GET", "/ops")).text).toContain(line);
});

describe("a breaking migration", () => {
  const BREAKING = {
    "9003_safe": "-- Compatible\ncreate table safe ();",
    "9004_unmarked": "create table unmarked ();",
  };

  test("is refused while processes serve, but not for another deployment's", async () => {
    const [next, before] = [releaseWith(BREAKING), await listed()];
    const { code, stderr } = await next.cli("migrate", app.env);
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/^firmquote: Nothing was changed.*\(9004_unmarked\).*Stop every.*\n$/),
    ]);
    for (const { pid } of [edge, worker]) expect(stderr).toContain(`pid ${pid} on`);
    expect([await listed(), await app.count("pg_tables where tablename in ('safe', 'unmarked')")]).toEqual([before, 0]);

    await app.sql("create schema neighbour");
    const neighbour = { DATABASE_URL: `${app.databaseUrl}?options=-csearch_path=neighbour` };
    expect((await runCli(["migrate"], neighbour, undefined, app.launch.programs)).code).toBe(0);
    expect(await next.cli("migrate", neighbour)).toMatchObject({ code: 0, stdout: expect.stringContaining("9004") });
  });

  test("keeps out a process that was frozen meanwhile, and one that starts while it runs", async () => {
    await worker.kill();
    edge.signal("SIGSTOP");
    const next = releaseWith({ ...BREAKING, "9005_held": "select pg_advisory_xact_lock(1);" });
    const { migrating } = await whileLocked(app, "select pg_advisory_xact_lock(1)", [], async () => {
      const migrating = next.cli("migrate", app.env);
      const held = "pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
      await expect.poll(() => app.count(held), { timeout: 40_000 }).toBe(1);
      expect(await app.cli("worker")).toMatchObject({ code: 1, stderr: expect.stringMatching(/migrate` is changing/) });
      return { migrating };
    });
    expect(await migrating).toMatchObject({ code: 0 });

    edge.signal("SIGCONT");
    expect(await edge.exited).toBe(1);
    const fatal = edge.logs().filter(({ level }) => level === levels.values.fatal);
    expect(fatal).toMatchObject([{ msg: expect.stringMatching(/newer than this program.*9004_unmarked/) }]);
  });

  test("is refused while a stand-in for 0.2.0 serves, and then keeps that out", async () => {
    const env = { DATABASE_URL: await newDatabase("template0") };
    const old = new pg.Client({ connectionString: env.DATABASE_URL, application_name: "firmquote" });
    await old.connect();
    onTestFinished(() => old.end());
    await old.query("create table firmquote_migrations (id serial primary key, name text, run_on timestamp)");
    for (const file of readdirSync("migrations").slice(0, 12)) {
      const [name, text] = [file.replace(".sql", ""), readFileSync(`migrations/${file}`)];
      await old.query(`${text}; insert into firmquote_migrations values (default, '${name}', now())`);
    }
    // All that an idle edge or worker of 0.2.0 does in Postgres.
    const probe = () =>
      old.query(`select check_books(id, server_run(), '{}') from deployment;
        select pg_current_xact_id(); select leave_witness(gen_random_uuid(), 1)`);
    const migrate = () => runCli(["migrate"], env, undefined, app.launch.programs);

    await probe();
    let refused;
    migrate().then((result) => {
      refused = result;
    });
    await expect.poll(() => probe().then(() => refused), IN_TIME).toBeDefined();
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/0\.2\.0.*127\.0\.0\.1.*Stop every/) });
    expect((await old.query("select from firmquote_migrations")).rowCount).toBe(12);

    // As after an outage of Postgres: the process is back only once the watch has looked a few times.
    const fallSilent = () => old.query("update witnesses set written_at = written_at - interval '1 minute'");
    await fallSilent();
    await withPostgres(env.DATABASE_URL, async (postgres) => {
      let reads = 0;
      async function query(statement) {
        if (++reads === 15) await probe();
        return postgres.query(statement);
      }
      expect(await (await ProcessWatch.start({ query })).findServing()).toContain("0.2.0");
    });

    await fallSilent();
    expect((await migrate()).code).toBe(0);
    await expect(probe()).rejects.toThrow("newer than this program");
  });
});
