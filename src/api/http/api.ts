import { setTimeout as sleep } from "node:timers/promises";
import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { getPath } from "hono/utils/url";
import type { Caller } from "../../access/caller.ts";
import { authorize, isLink } from "../../access/caller.ts";
import type { Command, Signature } from "../../commands/command.ts";
import type { Commands } from "../../commands/commands.ts";
import { BOUNDS, WAITS } from "../../platform/bounds.ts";
import { messageOf, Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import { orRefusal, Refusal } from "../../platform/refusal.ts";
import { validate } from "../../platform/schema/validate.ts";
import { traceparentOf } from "../../platform/tracing.ts";
import { decodeJson, MAX_BODY_BYTES, readBytes } from "./body.ts";
import type { Callers } from "./callers.ts";
import { requestIdOf, traceRequest } from "./correlation.ts";
import { chooseFormat, formatsOf, MEDIA_TYPES } from "./formats.ts";
import { withoutCopies } from "./headers.ts";
import { readIdempotencyKey } from "./idempotency-key.ts";
import { NO_FIELDS, readParams, readQuery } from "./input.ts";
import { describeRoute } from "./openapi.ts";
import { preferredWaitMs } from "./prefer.ts";
import { problemOf } from "./problem.ts";
import { refuse, respond } from "./respond.ts";
import type { Checked, HttpEnv, Route } from "./route.ts";
import type { Traffic } from "./scheduler.ts";
import { PARTIES, partyOf, Scheduler, weigh } from "./scheduler.ts";

/** What a route adds to its command. Its one success is the status of `answers`. */
type CommandRoute = Omit<Route, keyof Signature>;

type Handler<R extends Route> = (request: Checked<R>) => Response | Promise<Response>;

const RECHECK_KEY_MS = 1000;
/** The refusals that may come before a body is read, other than those that are meant to spare reading it. */
const BEFORE_BODY = ["unauthorized", "forbidden", "invalid_request"];
const NO_BYTES = Buffer.alloc(0);

/** The HTTP API. Each subject declares its routes on it. */
export class Api {
  readonly app = new OpenAPIHono<HttpEnv>({ getPath: (request) => withoutStraySlashes(getPath(request)) });
  readonly #scheduler = new Scheduler();

  constructor(
    readonly callers: Callers,
    private readonly commands: Commands,
    private readonly log: Log,
  ) {
    const noRoute = (c: Context) =>
      new Refusal("not_found", `There is no ${c.req.method} route at this path.`, { missing: "route" });
    this.app.notFound((c) => this.#runInLane(PARTIES.page("not found"), () => this.#answerTo(noRoute(c), c)));
    this.app.onError((err, c) => this.#answerTo(err, c));
  }

  /** A route that makes its own response. */
  route<const R extends Route>(route: R, handle: Handler<R>): void {
    if (route.method !== "get" && route.roles.includes("desk") && !route.scopes?.desk) {
      throw new Error(`The route ${route.name} lets the desk change something, so it must declare scopes.desk.`);
    }
    this.app.openAPIRegistry.registerPath(describeRoute(route));
    const path = route.path.replace(/{(\w+)}/g, (_, name) => `:${name}${name === route.slashesIn ? "{.+}" : ""}`);
    this.app.on(route.method, path, (c) =>
      this.#serve(c, route, handle).catch(async (error) => {
        const refusal = await this.#answerTo(error, c, route);
        if (!route.forRelays) return refusal;
        const answer = refusal.status === 429 ? refuse(new Refusal("unavailable", messageOf(error))) : refusal;
        answer.headers.delete("retry-after");
        return answer;
      }),
    );
  }

  /** A route that changes nothing, and answers 200 with what `read` gives, or leaves a caller who wants CSV to `asCsv`. */
  read<const R extends Route>(route: R, read: (request: Checked<R>) => Promise<object>, asCsv?: Handler<R>): void {
    this.route<R>({ ...route, ...(asCsv && { csv: true }) }, (request) =>
      asCsv && request.format === "csv"
        ? asCsv(request)
        : request.turn(async () => respond(200, JSON.stringify(await read(request)))),
    );
  }

  /** Binds a path and a status to a command. `present` makes the body of a success from the command's answer. */
  command(
    command: Command,
    route: CommandRoute,
    present?: (request: Checked<Route>, json: string) => Promise<string>,
  ): void {
    const { name, roles, scopes, params, query, body = NO_FIELDS, idempotencyKey } = command;
    const status = Number(Object.keys(route.answers)[0]);
    const signature = {
      name,
      roles,
      scopes,
      params,
      query,
      body,
      idempotencyKey,
      brakes: command.isBrake !== undefined,
    };
    this.route<Route>({ ...route, ...signature }, async (request) => {
      const key = idempotencyKey ? readIdempotencyKey(request.c, idempotencyKey === "required") : null;
      const brakeTurn = request.ticket.brakeTurn(name);
      const { refused, json, replayed } = await this.commands.submit(command, { ...request, key, brakeTurn });
      const headers: Record<string, string> = replayed ? { "idempotent-replayed": "true" } : {};
      if (!refused) return respond(status, present ? await present(request, json) : json, headers);
      const problem = problemOf(JSON.parse(json));
      this.callers.noteRefusal(request.caller ?? undefined, new Refusal(problem.code, problem.detail));
      return respond(problem.status, JSON.stringify(problem), headers);
    });
  }

  /** Gives each of these paths, with all that is under it, a lane. Call it before their routes are declared. */
  pages(...paths: string[]): void {
    for (const path of paths) {
      this.app.use(path === "/" ? path : `${path}/*`, (_, next) => this.#runInLane(PARTIES.page(path), next));
    }
  }

  /** Gives the caller, or throws a 401 or 403. */
  async authorize(c: Context, roles: Route["roles"]): Promise<Caller> {
    const caller = this.#known(c) ?? (await this.#identify(c));
    authorize(caller, { roles });
    return caller;
  }

  /** The one way into a route: find the caller's lane, take a place in it, and only then read and check the request. */
  async #serve<R extends Route>(c: Context<HttpEnv>, route: R, handle: Handler<R>): Promise<Response> {
    const began = performance.now();
    const span = traceRequest(c, route);
    const caller = route.roles.length > 0 ? (this.#known(c) ?? (await this.#identify(c))) : null;
    if (caller?.counterpartyId) span?.setAttribute("firmquote.counterparty_id", caller.counterpartyId);
    const traffic = trafficOf(c, route, caller);
    const weightOf = (bytes: number) => weigh(traffic, route.accepts === "batch", bytes);
    const party = caller ? partyOf(caller) : (route.partyOf?.(c) ?? PARTIES.stranger);
    const length = Math.min(Number(c.env.incoming.headers["content-length"] ?? 0), MAX_BODY_BYTES);
    const ticket = this.#scheduler.admit(party, traffic, weightOf(length));
    let bytes: Buffer = NO_BYTES;
    let sent: unknown;
    try {
      if (caller) authorize(caller, route);
      const params = route.params && readParams(c, route, route.params);
      const query = readQuery(c, route);
      const format = route.method === "get" ? chooseFormat(c, formatsOf(route)) : "json";
      const hasBody = route.body ?? route.documentedBody;
      if (hasBody) bytes = await readBytes(c, (size) => ticket.grow(weightOf(size)));
      const arrivedAt = performance.now();
      sent = route.body && decodeJson(bytes);
      const body = route.body && validate(route.body, sent);
      // A call may wait for long, and would keep its bytes meanwhile.
      if (route.body) bytes = NO_BYTES;
      // A body can take minutes to come, and a key can be revoked meanwhile.
      if (caller && arrivedAt - began > RECHECK_KEY_MS) await this.authorize(c, route.roles);
      const turn = traffic === "reads" && caller && isLink(caller) ? ticket.linkTurn : ticket.turn;
      return await handle({
        c,
        caller,
        params,
        query,
        format,
        bytes,
        sent,
        body,
        arrivedAt,
        requestId: requestIdOf(c),
        traceparent: span && traceparentOf(span),
        ticket,
        turn,
      } as Checked<R>);
    } catch (error) {
      c.set("refusedBody", bytes.length > 0 ? bytes : sent);
      throw error;
    } finally {
      ticket.close();
    }
  }

  #known(c: Context): Caller | undefined {
    const secret = bearerOf(c);
    return secret ? this.callers.known(secret) : undefined;
  }

  /** For a key that memory does not know. It may have been made a moment ago, but most such calls end in a 401. */
  #identify(c: Context): Promise<Caller> {
    return this.#runInLane(PARTIES.stranger, async () => {
      const secret = bearerOf(c);
      if (!secret) throw new Refusal("unauthorized", "Send your key in a header: Authorization: Bearer KEY.");
      return this.callers.find(secret);
    });
  }

  async #runInLane<T>(party: string, work: () => Promise<T>): Promise<T> {
    const ticket = this.#scheduler.admit(party, "reads", 1);
    return work().finally(ticket.close);
  }

  async #answerTo(err: unknown, c: Context, route?: Route): Promise<Response> {
    if (err instanceof HTTPException) return err.getResponse();
    const refusal = this.#refusalFor(err, c);
    await this.#noteRefusal(c, refusal, route?.accepts);
    const response = refuse(refusal);
    // At random, so that refusals which came together are not repeated together.
    if (response.status === 429) await sleep(WAITS.refusalMs * (1 - Math.random() / 2));
    return response;
  }

  async #noteRefusal(c: Context<HttpEnv>, refusal: Refusal, accepts: Route["accepts"]): Promise<void> {
    const source = c.get("origin") ?? this.callers.sourceOf(bearerOf(c));
    if (!accepts) return this.callers.noteRefusal(source, refusal);
    const party = BEFORE_BODY.includes(refusal.code) && !c.env.incoming.readableEnded && source?.counterpartyId;
    const sent = c.get("refusedBody") ?? (party ? await this.#readRefused(c, party) : undefined);
    this.callers.noteRefusal(source, refusal, { sent, most: accepts === "batch" ? BOUNDS.batch : 1 });
  }

  /** Reads the body of a refused accept, to learn its quotes. It takes none of its counterparty's room. */
  async #readRefused(c: Context<HttpEnv>, counterpartyId: string): Promise<Buffer | undefined> {
    const ticket = orRefusal(() => this.#scheduler.admit(PARTIES.unverified(counterpartyId), "reads", 1));
    if (ticket instanceof Refusal) return undefined;
    return readBytes(c, (size) => ticket.grow(weigh("reads", false, size)))
      .catch(() => undefined)
      .finally(ticket.close);
  }

  #refusalFor(err: unknown, c: Context): Refusal {
    if (err instanceof Refusal) return err;
    if (err instanceof Outage)
      return new Refusal("unavailable", `${err.store} did not answer. Send the same request again.`);
    reportUnlessOutage(this.log, "a request failed", err, {
      route: `${c.req.method} ${c.req.routePath}`,
      requestId: requestIdOf(c),
    });
    return new Refusal("internal", "Something went wrong here. It is safe to send the same request again.");
  }
}

export const bearerOf = (c: Context) =>
  /^bearer\s+(\S+)$/i.exec(withoutCopies(c.req.header("authorization") ?? ""))?.[1];

function trafficOf(c: Context, route: Route, caller: Caller | null): Traffic {
  if (route.accepts) return "accepts";
  if (route.method !== "get") return route.brakes && caller?.role === "desk" ? "brakes" : "changes";
  const streams = route.stream && c.req.header("accept")?.includes(MEDIA_TYPES.stream);
  return streams || (route.prefer && preferredWaitMs(c.req.header("prefer"), 0) > 0) ? "waits" : "reads";
}

/** Slashes are doubled, or left at the end, where a base URL and a path are joined. Pages redirect by themselves. */
function withoutStraySlashes(path: string): string {
  if (!path.includes("//") && !path.endsWith("/")) return path;
  return path.replace(/^\/+(v1|healthz|readyz|metrics|openapi\.json)(?:\/+(.*[^/]))?\/*$/, (_, top, rest) =>
    rest ? `/${top}/${rest}` : `/${top}`,
  );
}
