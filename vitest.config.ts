import { defineConfig } from "vitest/config";

export const WITH_SERVERS = {
  globalSetup: "test/support/global-setup.ts",
  testTimeout: 60_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 15_000, interval: 50 } },
};

/** What an operator does and meets, and the long walks of routes and histories. They would take `npm test` past five minutes. */
const OPERATIONS = [
  "test/integration/{activity,commands,deploy,dev,docs,ops,outages,receipts,sandbox,traces,upgrade}/*.test.ts",
  "test/integration/{prune,secrets,verify}.test.ts",
  "test/integration/{client/relaunch,closing/exports,events/push,http/junk,http/real-clients}.test.ts",
  "test/integration/links/{histories,outages,reach}.test.ts",
  "test/integration/{platform/plans,relays/outages,webhooks/queue}.test.ts",
];

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for real processes.
    maxWorkers: 5,
    // Test files share these workers, and so load the libraries once.
    isolate: false,
    projects: [
      { extends: true, test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 30_000 } },
      {
        extends: true,
        test: { name: "integration", include: ["test/integration/**/*.test.ts"], exclude: OPERATIONS, ...WITH_SERVERS },
      },
      { extends: true, test: { name: "operations", include: OPERATIONS, ...WITH_SERVERS } },
    ],
  },
});
