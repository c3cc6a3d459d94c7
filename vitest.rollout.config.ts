import { defineConfig } from "vitest/config";
import { WITH_SERVERS } from "./vitest.config.ts";

export default defineConfig({
  test: { ...WITH_SERVERS, include: ["test/rollout/**/*.test.ts"], testTimeout: 90_000 },
});
