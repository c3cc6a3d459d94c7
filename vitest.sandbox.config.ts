import { defineConfig } from "vitest/config";

export default defineConfig({
  // Each sandbox has servers of its own, and mostly waits.
  test: { include: ["test/sandbox/*.test.ts"], maxWorkers: 1, maxConcurrency: 5, testTimeout: 240_000 },
});
