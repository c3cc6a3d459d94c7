import { defineConfig } from "vitest/config";
import { WITH_SERVERS } from "./vitest.config.ts";

export default defineConfig({
  test: { ...WITH_SERVERS, include: ["test/browser/**/*.test.ts"], maxWorkers: 2 },
});
