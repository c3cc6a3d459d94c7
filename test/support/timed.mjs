// `firmquote edge` or `firmquote worker` with other timings: node timed.mjs ROLE '{"recoveryRestMs": 500}'
import { EdgeSettings, loadEnv, readSettings, WorkerSettings } from "../../dist/src/app/settings.js";
import { TIMINGS, WAITS } from "../../dist/src/platform/bounds.js";
import { createLog } from "../../dist/src/platform/log.js";
import { closeOnSignal } from "../../dist/src/platform/shutdown.js";

const [role, changes] = process.argv.slice(2);
const { waits, ...timings } = JSON.parse(changes);
// Before the rest is loaded, since some modules read these only once.
Object.assign(WAITS, waits);
Object.assign(TIMINGS, timings);
const [start, schema] =
  role === "edge"
    ? [(await import("../../dist/src/app/edge.js")).startEdge, EdgeSettings]
    : [(await import("../../dist/src/app/worker.js")).startWorker, WorkerSettings];

const settings = readSettings(loadEnv(), schema);
const log = createLog(settings.LOG_LEVEL).child({ name: role });
closeOnSignal((await start(settings, log)).close, log);
