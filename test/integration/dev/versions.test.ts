import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { startPostgres } from "../../../src/dev/postgres.ts";
import { postgresServerFor } from "../../../src/dev/programs.ts";
import { scratchFolder } from "./support.ts";

const dir = await scratchFolder();
afterAll(() => rmSync(dir, { recursive: true }));

function dataOf(major) {
  mkdirSync(join(dir, "data"), { recursive: true });
  writeFileSync(join(dir, "data", "PG_VERSION"), `${major}\n`);
  writeFileSync(join(dir, "password"), "unused");
  return join(dir, "data");
}

/** It answers `--version` as Debian's does, which is all that the choice rests on. */
function installed(version) {
  const folder = join(dir, version);
  mkdirSync(folder);
  const script = `#!/bin/sh\necho "postgres (PostgreSQL) ${version} (Debian ${version}-1)"\n`;
  writeFileSync(join(folder, "postgres"), script, { mode: 0o755 });
  return folder;
}

test("data is opened by the version that made it, though a newer one is installed", () => {
  const folders = ["18beta1", "17.15", "15.17"].map(installed);
  const servers = [18, 17, 15].map((major) => postgresServerFor(dataOf(major), folders));
  expect(servers).toEqual(folders.map((folder) => join(folder, "postgres")));
});

test("a version that is gone is named", async () => {
  dataOf(99);
  await expect(startPostgres({ dir })).rejects.toThrow(/^Postgres 99 made the data .* Install it \(postgresql-99/);
});
