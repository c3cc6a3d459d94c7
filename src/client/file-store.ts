import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { messageOf } from "./errors.ts";
import type { Intent, Store } from "./store.ts";

const SUFFIX = ".intent.json";

/**
 * For Node: a folder with a file for each intent, which only its owner can read. A file is whole or absent, and is
 * on the disk before `put` resolves. Processes can share the folder.
 */
export function fileStore(folder: string): Store {
  const dir = resolve(folder);
  const fileOf = (id: string) => join(dir, encodeURIComponent(id) + SUFFIX);
  let made: Promise<void> | undefined;
  function ready() {
    made ??= makeFolder(dir).catch((error) => {
      made = undefined;
      throw error;
    });
    return made;
  }

  return {
    async put(id, intent) {
      await ready();
      const draft = join(dir, `${randomUUID()}.tmp`);
      const file = await open(draft, "wx", 0o600);
      try {
        await file.writeFile(JSON.stringify(intent));
        await file.sync();
        await rename(draft, fileOf(id));
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      } finally {
        await file.close();
      }
      await syncFolder(dir);
    },

    async delete(id) {
      await ready();
      await rm(fileOf(id), { force: true });
      await syncFolder(dir);
    },

    async list() {
      await ready();
      const intents: Intent[] = [];
      for (const name of await readdir(dir)) {
        if (name.endsWith(SUFFIX)) intents.push(...(await readIntent(join(dir, name))));
      }
      return intents;
    },
  };
}

/** Gives none if another process has settled it meanwhile. */
async function readIntent(path: string): Promise<Intent[]> {
  try {
    return [JSON.parse(await readFile(path, "utf8"))];
  } catch (error) {
    if ((error as { code?: string }).code === "ENOENT") return [];
    // The parser's message quotes the file, tokens included.
    const cause = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
    throw new Error(`Cannot read the intent in ${path}: ${cause}.`);
  }
}

async function makeFolder(dir: string): Promise<void> {
  const first = await mkdir(dir, { recursive: true, mode: 0o700 });
  for (let made = dir; first && made.startsWith(first); made = dirname(made)) await syncFolder(dirname(made));
}

/** A name is durable only once its folder is. Windows has no such call. */
async function syncFolder(dir: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(dir, "r");
  await folder.sync().finally(() => folder.close());
}
