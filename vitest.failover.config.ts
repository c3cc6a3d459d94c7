import { defineConfig } from "vitest/config";
import { WITH_SERVERS } from "./vitest.config.ts";

export default defineConfig({
  // These tests mostly wait for the real time-outs and alarms.
  test: { ...WITH_SERVERS, include: ["test/failover/**/*.test.ts"], maxWorkers: 4, testTimeout: 90_000 },
});
