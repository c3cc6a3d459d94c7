import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { startPostgres } from "../../../src/dev/postgres.ts";
import { postgresProgram } from "../../../src/dev/programs.ts";

const folderOf = (version) => fileURLToPath(new URL(`fixtures/${version}`, import.meta.url));

/**
 * Lays a fixture out in `cwd` as the data folder that its release left, and gives what that release was asked and
 * answered. Its webhooks are pointed at `receiverUrl`, and `damage` is SQL to run on its database.
 */
export async function unpack(version, cwd, receiverUrl, damage = "") {
  const [fixture, data] = [folderOf(version), join(cwd, ".firmquote")];
  const read = (name) => readFileSync(join(fixture, name), "utf8");
  const transcript = JSON.parse(read("transcript.json"));

  makeCluster(join(data, "postgres"));
  cpSync(join(fixture, "redis"), join(data, "redis"), { recursive: true });
  cpSync(join(fixture, "credentials.json"), join(data, "credentials.json"));
  for (const name of readdirSync(fixture).filter((name) => name.endsWith("-store"))) {
    cpSync(join(fixture, name), join(cwd, name), { recursive: true });
  }

  const postgres = await startPostgres({ dir: join(data, "postgres") });
  const client = new pg.Client(postgres.url);
  await client.connect();
  await client.query(read("database.sql").replaceAll(transcript.receiverUrl, receiverUrl) + damage);
  await client.end();
  await postgres.stop();

  for (const { answer } of transcript.calls) answer.text = answer.text.replaceAll(transcript.receiverUrl, receiverUrl);
  return { ...transcript, data, credentials: JSON.parse(read("credentials.json")) };
}

/** A cluster's files depend on the machine, so a fixture holds a dump. This is where and how the release kept them. */
function makeCluster(dir) {
  const [dataDir, passwordFile] = [join(dir, "data"), join(dir, "password")];
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  for (const path of [dir, join(dir, "..")]) chmodSync(path, 0o711);
  writeFileSync(passwordFile, crypto.randomUUID(), { mode: 0o600 });
  const id = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  const account = process.getuid() === 0 && { uid: id("-u"), gid: id("-g") };
  if (account) for (const path of [dataDir, passwordFile]) chownSync(path, account.uid, account.gid);
  const access = ["--username=firmquote", `--pwfile=${passwordFile}`, "--auth=scram-sha-256"];
  const args = [`--pgdata=${dataDir}`, "--encoding=UTF8", "--locale=C", "--no-sync", ...access];
  execFileSync(postgresProgram("initdb"), args, { ...account, cwd: "/" });
}
