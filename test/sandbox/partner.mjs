// A partner on plain fetch. Its argument names one habit: a mistake that is planted in it, or a style that the docs allow.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const habit = process.argv[2];
const { FIRMQUOTE_URL: url, FIRMQUOTE_KEY: key, FIRMQUOTE_STATE: folder } = process.env;
const checksLists = habit === "tries anew if the lists lack its task";
const authorization = `Bearer ${key}`;

const file = `${folder}/state.json`;
const state = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { decisions: {}, done: {}, cursor: "" };
if (habit === "forgets its tokens in a crash") state.decisions = {};
if (habit === "drops what a crash cut short") for (const reference in state.decisions) state.done[reference] = true;
if (habit === "restarts its stream from now") state.cursor = "now";

function save() {
  writeFileSync(`${file}.new`, JSON.stringify(state));
  renameSync(`${file}.new`, file);
}

/** Gives firmquote's final answer, or after the pause that is due, nothing. */
async function attempt(path, body, headers) {
  let pause = 0;
  try {
    const response = await fetch(url + path, {
      method: body ? "POST" : "GET",
      headers: { authorization, ...headers },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(2500),
    });
    if (response.headers.has("firmquote-api")) {
      const answer = await response.json();
      if (response.ok && response.status !== 202) return answer;
      if (habit !== "ignores Retry-After") pause = Number(response.headers.get("retry-after"));
    }
  } catch {
    // Not known.
  }
  return sleep(pause * 1000 + 200);
}

const read = async (path, headers) => (await attempt(path, undefined, headers)) ?? read(path, headers);

async function decide({ kind, ...terms }) {
  const { instrument, side, quantity, reference } = terms;
  if (kind === "order") return terms;
  const quotes =
    // A quote that was asked for stays open, so a late accept of it still trades.
    habit === "asks for each quote" || checksLists
      ? (await attempt("/v1/requests", terms, { "idempotency-key": randomUUID(), prefer: "wait=2" }))?.quotes
      : (await read(`/v1/quotes?status=open&instrument=${instrument}`)).data;
  const token = quotes?.find((quote) => quote.side === side)?.token;
  return token && { token, quantity, reference };
}

async function send(body) {
  if (!body.token) {
    const idempotencyKey = habit === "makes a key for each attempt" || checksLists ? randomUUID() : body.reference;
    return attempt("/v1/orders", body, { "idempotency-key": idempotencyKey });
  }
  if (habit !== "sends batches, and polls for their outcomes") return attempt("/v1/accepts", body);
  const answer = await attempt("/v1/accepts/batch", { accepts: [body] }, { prefer: "respond-async" });
  return answer && read(`/v1/accepts/${answer.results[0].quoteId}`, { prefer: "wait=1" });
}

async function lookUp(reference) {
  const listed = [...(await read("/v1/trades")).data, ...(await read("/v1/orders")).data];
  return listed.find((it) => (it.counterpartyReference ?? it.reference) === reference) ?? { status: "rejected" };
}

async function carryOut(task) {
  const { reference } = task;
  state.decisions[reference] ??= await decide(task);
  const body = state.decisions[reference];
  if (!body) return;
  save();
  const copies = habit === "sends everything twice at once" ? [send(body), send(body)] : [send(body)];
  const answer = (await Promise.all(copies)).find(Boolean) ?? (checksLists && (await lookUp(reference)));

  const triesAnother = answer ? answer.status === "rejected" : habit === "takes a new token after no answer";
  if (triesAnother) delete state.decisions[reference];
  else if (answer || habit === "takes no answer for a failure") state.done[reference] = true;
  save();
}

// It follows only amendments, so that no event makes up for an outcome that it lost.
const feed = () => `/v1/events?types=trade.amended&after=${state.cursor}`;

async function stream() {
  const response = await fetch(url + feed(), { headers: { authorization, accept: "text/event-stream" } });
  let text = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    state.cursor = [...text.matchAll(/^id: (.*)\n\n/gm)].at(-1)?.[1] ?? state.cursor;
    save();
  }
}

async function follow() {
  while (true) {
    if (habit === "reads the feed in pages") state.cursor = (await read(feed(), { prefer: "wait=1" })).next;
    else await stream().catch(() => {});
    if (habit === "reconnects from now") state.cursor = "now";
    await sleep(100);
  }
}

follow();
while (true) {
  for (const task of (await read("/sandbox/tasks")).data) {
    while (!state.done[task.reference]) await carryOut(task);
  }
  await sleep(300);
}
