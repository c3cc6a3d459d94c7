import { defineConfig } from "vitest/config";
import { WITH_SERVERS } from "./vitest.config.ts";

export default defineConfig({
  // Each sandbox has servers of its own, and mostly waits.
  test: { ...WITH_SERVERS, include: ["test/sandbox/*.test.ts"], maxConcurrency: 5, testTimeout: 240_000 },
});
