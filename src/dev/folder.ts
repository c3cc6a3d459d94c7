import { existsSync } from "node:fs";
import { chmod, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, SetupError } from "../platform/errors.ts";

/** A folder that is already there is somebody's choice, and is left as it is. */
export async function makeDataFolder(dir: string): Promise<void> {
  if (existsSync(dir)) return;
  try {
    await mkdir(dir, { recursive: true });
    // Under root, the postgres user has to pass through. Each thing inside is closed to others by its own mode.
    await chmod(dir, process.getuid?.() === 0 ? 0o711 : 0o700);
    // It holds secrets, and often sits in somebody's repository.
    await writeFile(join(dir, ".gitignore"), "*\n");
  } catch (error) {
    throw new SetupError(`Cannot make the data folder (${messageOf(error)}). Change FIRMQUOTE_DATA.`);
  }
}
