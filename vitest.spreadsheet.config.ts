import { defineConfig } from "vitest/config";
import { WITH_SERVERS } from "./vitest.config.ts";

export default defineConfig({
  // LibreOffice first makes itself a profile.
  test: { ...WITH_SERVERS, include: ["test/spreadsheet/*.test.ts"], testTimeout: 180_000 },
});
