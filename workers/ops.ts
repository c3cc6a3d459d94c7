import type { Running } from "../src/lib/every.ts";
import type { Work } from "../src/worker-parts.ts";

export async function workOps(_work: Work): Promise<Running> {
  return { close: async () => {} };
}
