import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { ok } from "../../support/caller.ts";
import { deploy, patient } from "../../support/shared.ts";

/** The time within which an alarm has to rise. */
export const IN_TIME = { timeout: 30_000, interval: 100 };

export const QUICK_ALARMS = {
  alarmRestMs: 200,
  alarmHoldMs: 1000,
  noWorkersHoldMs: 1500,
  recoveryRestMs: 500,
  stalledMs: 2000,
};

/** A deployment whose alarms rise quickly. Its edges start last, or they would miss the workers. */
export async function deployWithQuickAlarms({ edges = 1, ...options } = {}) {
  const deployment = await deploy({ timings: patient(QUICK_ALARMS), ...options, edges: 0 });
  await Promise.all(Array.from({ length: edges }, () => deployment.startEdge()));
  return deployment;
}

/** Stands at FIRMQUOTE_ALARM_URL. `notices` are those that it answered with a success. */
export async function startReceiver() {
  const server = createServer(async (request, response) => {
    const notice = await json(request);
    receiver.requests.push({ url: request.url, headers: request.headers, notice });
    if (receiver.status < 300) receiver.notices.push(notice);
    response.writeHead(receiver.status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const receiver = {
    url: `http://127.0.0.1:${server.address().port}/alarms`,
    status: 204,
    requests: [],
    notices: [],
    /** The states that it has been told of one alarm, in order. */
    heard: (name) => receiver.notices.filter((notice) => notice.name === name).map(({ state }) => state),
    close: () => server.close().closeAllConnections(),
  };
  return receiver;
}

export const alarmsOf = async ({ ops }, edge) => (await ok(ops.get("/v1/alarms", { edge }))).data;

export const raised = async (deployment, edge) => (await alarmsOf(deployment, edge)).map(({ name }) => name);

export const detailOf = async (deployment, name) =>
  (await alarmsOf(deployment)).find((alarm) => alarm.name === name)?.detail;

/** Calls a path under /ops, signed in. */
export function asOps(deployment, method, path, body) {
  const authorization = `Basic ${btoa(`anyone:${deployment.ops.secret}`)}`;
  return deployment.ops.call(method, path, body, { headers: { authorization, origin: deployment.url } });
}

/** The text of what /ops finds. On a busy machine it may give a store up, and is asked again. */
export async function foundOnOps(app, q) {
  const { text } = await asOps(app, "GET", `/ops?${new URLSearchParams({ q })}`);
  const [found] = /<section id="found">.*?<\/section>/s.exec(text);
  if (/could not be read|Not every waiting accept/.test(found)) return foundOnOps(app, q);
  return found.replace(/<[^>]*>/g, "").replace(/\s+/g, " ");
}

/** Prometheus text as {series: value}. */
export const parseMetrics = (text) =>
  Object.fromEntries([...text.matchAll(/^([a-z].*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));

export const metricsOf = async ({ ops }, edge) => parseMetrics((await ops.get("/metrics", { edge })).text);

/** The setting that runs some code in a process before firmquote's own. */
export const preload = (code) => ({ NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(code)}` });
