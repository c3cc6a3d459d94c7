import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Time-outs here only end a test that hangs. They are long, since a busy machine stalls for seconds. */
const POLLING = { expect: { poll: { timeout: 30_000, interval: 50 } } };

export const WITH_SERVERS = {
  ...POLLING,
  globalSetup: "test/support/global-setup.ts",
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

/** What an operator does and meets, and the long walks of routes and histories. They would take `npm test` past five minutes. */
const OPERATIONS = [
  "test/integration/{activity,commands,deploy,dev,docs,ops,outages,receipts,reference,sandbox,traces,upgrade}/*.test.ts",
  "test/integration/{prune,secrets,verify}.test.ts",
  "test/integration/{client/relaunch,closing/exports,events/push,http/junk,http/real-clients}.test.ts",
  "test/integration/links/{histories,outages,reach}.test.ts",
  "test/integration/{platform/plans,relays/outages,webhooks/queue}.test.ts",
];

/** Vitest starts the largest files first. These are small but slow, and would run alone at the end. */
const SLOW =
  /\/(model\/model|http\/(every-route|junk)|lanes\/floods|(outages|sandbox|upgrade)\/[\w-]+|dev\/dev)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: SlowFirst },
    // Tests spend much of their time waiting for real processes.
    maxWorkers: 5,
    // Test files share these workers, and so load the libraries once.
    isolate: false,
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: ["test/unit/**/*.test.ts"],
          setupFiles: "test/support/seed.ts",
          testTimeout: 60_000,
          ...POLLING,
        },
      },
      {
        extends: true,
        test: { name: "integration", include: ["test/integration/**/*.test.ts"], exclude: OPERATIONS, ...WITH_SERVERS },
      },
      { extends: true, test: { name: "operations", include: OPERATIONS, ...WITH_SERVERS } },
    ],
  },
});
