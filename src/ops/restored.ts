import type { Env } from "../config.ts";
import { SetupError } from "../lib/errors.ts";

export async function restored(_env: Env): Promise<void> {
  throw new SetupError("This command is not built yet.");
}
