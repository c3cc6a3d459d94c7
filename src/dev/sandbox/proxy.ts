import { once } from "node:events";
import { type IncomingMessage, type ServerResponse, request as send } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, asPending, BUSY, GATEWAY, isCommitted, PORTAL, UNAVAILABLE } from "./answers.ts";
import { decisionsIn, factsIn, fieldsOf, refusalsIn } from "./facts.ts";
import type { Fault, FaultPlan } from "./faults.ts";
import { sendHalf } from "./loopback.ts";
import type { Call, Decision, Recorder } from "./record.ts";

/** An edge holds a 429 back too. Copies that the partner sent together are all seen to be in flight meanwhile. */
const REFUSAL_HELD_MS = 500;

const withoutSecrets = (text: unknown) => String(text).replace(/(fq[klt]_|whsec_)[\w+=-]+/g, "$1…");

interface Needs {
  edgeUrl: string;
  recorder: Recorder;
  plan: FaultPlan;
  /** Answers the calls under /sandbox/. */
  ownRoutes(route: string, authorization: string, body: string): Promise<Answer>;
  /** Resolves once the command is dead, and all its connections are closed. */
  kill(): Promise<void>;
  onFault(call: Call): void;
}

interface Exchange {
  call: Call;
  /** With a place for each item of a batch. */
  decisions: (Decision | null)[];
  request: IncomingMessage;
  body: Buffer;
  response: ServerResponse;
}

/** Stands between the partner and the edge, carries out the faults, and records what the partner is really given. */
export class FaultyProxy {
  #held: Promise<unknown> = Promise.resolve();
  /** The calls that were met with silence, and are still on their way to the desk. */
  readonly #late = new Set<Exchange>();

  constructor(private readonly needs: Needs) {}

  /** While a kill is being aimed the partner is given nothing, or an event could tell it the outcome first. */
  released = () => this.#held;

  handle = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { recorder, plan, ownRoutes } = this.needs;
    const body = await buffer(request);
    const [path, query] = withoutSecrets(request.url).split(/(?=\?)/);
    const route = `${request.method} ${path}`;
    const decisions = decisionsIn(route, body.toString(), request.headersDistinct["idempotency-key"]?.[0]);
    const call = recorder.open(
      route,
      decisions.filter((decision) => decision !== null),
    );
    call.query = query;
    response.once("close", () => {
      call.endedAt = recorder.now();
    });
    const exchange = { call, decisions, request, body, response };

    if (route.includes(" /sandbox/")) {
      return this.#give(exchange, await ownRoutes(route, request.headers.authorization ?? "", body.toString()));
    }
    const fault = plan.take(call);
    const answer = await (fault ? this.#withFault(exchange, fault) : this.#pass(exchange));
    if (answer) await this.#give(exchange, answer);
  };

  /** Gives the answer that the partner is to have, if any. */
  async #withFault(exchange: Exchange, fault: Fault): Promise<Answer | undefined> {
    const { call, response } = exchange;
    if (fault === "silence" || fault === "portal" || fault === "busy" || fault === "twice") this.#note(call, fault);
    if (fault === "silence") return void this.#late.add(exchange);
    if (fault === "portal") return PORTAL;
    if (fault === "busy") return this.#refuse(call, fault, BUSY);
    if (fault === "twice") return (await Promise.all([this.#ask(exchange), this.#ask(exchange)]))[1];

    // The rest hide a commit.
    const hiding = this.#ask(exchange).then(async (answer) => {
      if (!isCommitted(answer)) {
        this.needs.plan.putBack(fault);
        return answer;
      }
      this.#note(call, fault);
      if (fault === "pending") return asPending(answer);
      if (fault === "unavailable") return this.#refuse(call, fault, UNAVAILABLE);
      if (fault === "gateway") return GATEWAY;
      if (fault === "kill") await this.needs.kill();
      response.destroy();
      return undefined;
    });
    if (fault === "kill") this.#held = Promise.allSettled([hiding]);
    return hiding;
  }

  #note(call: Call, fault: Fault): void {
    call.fault = fault;
    this.needs.onFault(call);
  }

  async #refuse(call: Call, fault: Fault, answer: Answer): Promise<Answer> {
    const { plan } = this.needs;
    await sleep(REFUSAL_HELD_MS);
    plan.refuseRepeats(call, fault);
    return { ...answer, headers: { ...answer.headers, "retry-after": String(plan.retryAfterSeconds) } };
  }

  async #pass(exchange: Exchange): Promise<Answer | undefined> {
    if (exchange.call.decisions.length > 0) return this.#ask(exchange);
    const upstream = await this.#forward(exchange);
    if (!upstream.headers["content-type"]?.startsWith("text/event-stream")) return answerOf(upstream);
    await this.#stream(exchange, upstream);
    return undefined;
  }

  async #ask(exchange: Exchange): Promise<Answer> {
    const { call } = exchange;
    const answer = await answerOf(await this.#forward(exchange));
    if (call.decisions[0]?.kind === "order" && answer.status < 300) call.orderId = String(fieldsOf(answer.body).id);
    await this.#deliverLate(call.decisions);
    return answer;
  }

  /** A late call arrives at the worst time: just after another decision for the same task. */
  async #deliverLate(arrived: Decision[]): Promise<void> {
    const isOvertaken = ({ id, reference }: Decision) =>
      arrived.some((other) => reference && other.reference === reference && other.id !== id);
    for (const exchange of this.#late) {
      if (!exchange.call.decisions.some(isOvertaken)) continue;
      this.#late.delete(exchange);
      exchange.call.cameLate = true;
      await this.#ask(exchange);
    }
  }

  async #forward({ request: { method, url, headersDistinct }, body, response }: Exchange): Promise<IncomingMessage> {
    const { host, connection, expect, "transfer-encoding": _, "accept-encoding": __, ...headers } = headersDistinct;
    const upstream = send(this.needs.edgeUrl, { method, path: url, headers }).on("error", () => {});
    // A change that has been read whole arrives, even if its sender has gone.
    if (method === "GET") response.once("close", () => upstream.destroy());
    const [answer] = await once(upstream.end(body), "response");
    return answer;
  }

  async #give({ call, decisions, request, response }: Exchange, { status, headers, body }: Answer): Promise<void> {
    const { recorder, plan, onFault } = this.needs;
    await this.#held;
    if (request.socket.destroyed) return;
    const facts = [...factsIn(body, String(headers["content-type"])), ...refusalsIn(decisions, status, body)];
    response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) });
    if (plan.cuts(call, facts)) {
      onFault(call);
      return sendHalf(response, body);
    }
    const { code, detail } = status >= 400 ? fieldsOf(body) : {};
    const retryAfterMs = Number(headers["retry-after"] ?? 0) * 1000;
    const problem = code ? { code: `${code}`, detail: withoutSecrets(detail), retryAfterMs } : undefined;
    call.answer = { at: recorder.now(), status, problem };
    recorder.tell(call, facts);
    response.end(body);
  }

  /** Passes on one whole message at a time. */
  async #stream({ call, request, response }: Exchange, upstream: IncomingMessage): Promise<void> {
    const { recorder, plan, onFault } = this.needs;
    response.writeHead(200, headersOf(upstream)).flushHeaders();
    call.answer = { at: recorder.now(), status: 200 };
    let rest = "";
    for await (const chunk of upstream.setEncoding("utf8")) {
      const messages = (rest + chunk).split("\n\n");
      rest = messages.pop() ?? "";
      for (const message of messages) {
        await this.#held;
        if (request.socket.destroyed) return;
        const facts = factsIn(/^data: (\{.*)$/m.exec(message)?.[1] ?? "{}");
        if (plan.cuts(call, facts)) {
          onFault(call);
          return sendHalf(response, message);
        }
        recorder.tell(call, facts);
        response.write(`${message}\n\n`);
      }
    }
    response.end();
  }
}

function headersOf(upstream: IncomingMessage) {
  const { connection, "keep-alive": _, "transfer-encoding": __, ...headers } = upstream.headers;
  return headers;
}

async function answerOf(upstream: IncomingMessage): Promise<Answer> {
  // As a buffer, since a decoder would drop an export's byte-order mark.
  return { status: upstream.statusCode ?? 0, headers: headersOf(upstream), body: (await buffer(upstream)).toString() };
}
