#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import type { CreateOptions } from "./app/key-commands.ts";
import { DatabaseSettings, dataFolder, EdgeSettings, loadEnv, readSettings, WorkerSettings } from "./app/settings.ts";
import { Outage, SetupError } from "./platform/errors.ts";
import { createLog } from "./platform/log.ts";
import type { Postgres } from "./platform/postgres/pool.ts";
import { closeOnSignal } from "./platform/shutdown.ts";

// Node 20.19.0 calls Ed25519 experimental, and would print that at the first receipt. Other warnings still print.
for (const print of process.listeners("warning")) {
  process
    .off("warning", print)
    .on("warning", (warning) => /Ed25519 .* experimental/.test(warning.message) || print(warning));
}

// Each command loads only what it needs, so that the short ones start quickly.

async function withLocalBooks(work: (postgres: Postgres) => Promise<void>): Promise<void> {
  const [{ withDatabase }, { withBooks }] = await Promise.all([
    import("./app/local-database.ts"),
    import("./app/check-database.ts"),
  ]);
  await withDatabase(loadEnv(), (url) => withBooks(url, work));
}

const program = new Command("firmquote")
  .version(createRequire(import.meta.url)("firmquote/package.json").version)
  .description("Executable quotes: one decision makes one trade, and every repeat gets the first answer.")
  .addHelpText("after", "\nSettings come from the environment or a .env file. See docs/deploy.md.");

program
  .command("dev")
  .description("run everything in one process, on a private Postgres and Redis unless their URLs are set")
  .action(async () => (await import("./app/dev.ts")).dev(loadEnv()));

program
  .command("demo")
  .description("against a running `dev`: send one accept 50 times at once, and show the one trade")
  .action(async () => (await import("./dev/demo.ts")).demo(dataFolder(loadEnv())));

program
  .command("sandbox")
  .description("test a partner's integration on a private desk, under faults; exit 1 on a mistake. See docs/sandbox.md")
  .usage("[options] [-- command...]")
  .argument("[command...]", "the integration, which gets FIRMQUOTE_URL and FIRMQUOTE_KEY; with none, they are printed")
  .option("--seed <n>", "repeat the tasks and faults of an earlier run (default: a new seed)")
  .option("--seconds <n>", "how long to run, from 15 to 3600 (default: 60, or with no command until Ctrl-C)")
  .option("--report <file>", "also write the report as JSON")
  .showHelpAfterError("Put -- before a command that has options of its own.")
  .action(async (command: string[], flags) =>
    process.exit(await (await import("./app/sandbox.ts")).sandbox(command, flags)),
  );

program
  .command("migrate")
  .description(
    "bring the schema at DATABASE_URL up to date; refuses a breaking change while an edge or a worker serves",
  )
  .action(async () => {
    const { DATABASE_URL } = readSettings(loadEnv(), DatabaseSettings);
    const ran = await (await import("./app/migrate.ts")).migrate(DATABASE_URL, console.log);
    console.log(ran.length > 0 ? `Ran ${ran.join(", ")}.` : "The schema is up to date.");
  });

program
  .command("doctor")
  .description(
    "check the settings and both stores, changing nothing; exit 1 if an edge would refuse to start or accepts would stall",
  )
  .action(async () => {
    if (!(await (await import("./app/doctor.ts")).doctor(loadEnv()))) process.exitCode = 1;
  });

program
  .command("edge")
  .description("serve the API; needs DATABASE_URL, REDIS_URL and FIRMQUOTE_SECRET")
  .action(async () => {
    const settings = readSettings(loadEnv(), EdgeSettings);
    const log = createLog(settings.LOG_LEVEL).child({ name: "edge" });
    closeOnSignal((await (await import("./app/edge.ts")).startEdge(settings, log)).close, log);
  });

program
  .command("worker")
  .description("decide accepts and send events; needs DATABASE_URL, REDIS_URL and FIRMQUOTE_SECRET")
  .action(async () => {
    const settings = readSettings(loadEnv(), WorkerSettings);
    const log = createLog(settings.LOG_LEVEL).child({ name: "worker" });
    closeOnSignal((await (await import("./app/worker.ts")).startWorker(settings, log)).close, log);
  });

const keys = program.command("keys").description("create, list and revoke API keys");
const keyCommands = () => import("./app/key-commands.ts");

keys
  .command("create")
  .description("create a key, and show its secret once")
  .requiredOption("--role <role>", "desk, counterparty or ops")
  .option("--counterparty <id>", "whose key it is, for the role counterparty")
  .option("--label <text>", "a note on what it is for")
  .option("--expires-at <time>", "when it stops working, such as 2030-01-31T09:30:00Z (default: never)")
  .option(
    "--scopes <list>",
    "for the desk, some of quote,links,trades,admin (default: all); for a counterparty, manage",
  )
  .option("--json", "print JSON")
  .action((options: CreateOptions) =>
    withLocalBooks(async (db) => (await keyCommands()).createKeyCommand(db, options)),
  );

keys
  .command("list")
  .description("list keys, without their secrets")
  .option("--json", "print JSON")
  .action((options) => withLocalBooks(async (db) => (await keyCommands()).listKeysCommand(db, options)));

keys
  .command("revoke")
  .description("revoke a key; it stops working within 5 seconds")
  .argument("<id>", "the key's id")
  .option("--cascade", "also end the keys, links and webhooks that it made")
  .action((id: string, options) =>
    withLocalBooks(async (db) => (await keyCommands()).revokeKeyCommand(db, id, options)),
  );

program
  .command("verify")
  .description("check the books, and exit 1 naming each mismatch; safe under load")
  .action(() =>
    withLocalBooks(async (postgres) => {
      const { mismatches, trades } = await (await import("./ops/verify.ts")).verifyBooks(postgres);
      for (const mismatch of mismatches) console.log(mismatch);
      console.log(`Trades: ${trades}. Mismatches: ${mismatches.length}.`);
      if (mismatches.length > 0) process.exitCode = 1;
    }),
  );

program
  .command("prune")
  .description("delete old quotes that nobody tried to accept, and their events; safe under load. See docs/deploy.md")
  .requiredOption("--before <time>", "only quotes that ended before this, such as 2030-01-31T00:00:00Z")
  .action(async (options) => (await import("./app/prune-command.ts")).pruneCommand(loadEnv(), options));

program
  .command("restored")
  .description("make a database that was restored from an older backup safe to serve; stop every process first")
  .option("--since <time>", "when the lost history begins, if the restored database has been served since")
  .action(async (options) => (await import("./app/restored-command.ts")).restoredCommand(loadEnv(), options));

const receiptCommands = () => import("./app/receipt-commands.ts");

program
  .command("receipt")
  .description("check a receipt with no server, and print its terms; exit 1 with the cause if it is not good")
  .argument("<file>", "the receipt, as the API or the page gave it")
  .requiredOption("--keys <file>", "the keys to trust: the answer of the desk's /v1/receipt-keys")
  .action(async (file: string, options) => (await receiptCommands()).receiptCommand(file, options));

program
  .command("rebook")
  .description("after `restored`, book the lost trades again from their receipts; safe to run again")
  .argument("<files...>", "the receipts")
  .option("--keys <file>", "your own copy of /v1/receipt-keys, if the backup is older than a key")
  .action((files: string[], options) =>
    withLocalBooks(async (db) => (await receiptCommands()).rebookCommand(db, files, options)),
  );

await program.parseAsync().catch((error) => {
  if (!(error instanceof SetupError || error instanceof Outage)) throw error;
  console.error(`firmquote: ${error.message}`);
  process.exit(1);
});
