import type { Running } from "../src/lib/every.ts";
import type { Work } from "../src/worker-parts.ts";

export function workWebhooks(_work: Work): Running {
  return { close: async () => {} };
}
