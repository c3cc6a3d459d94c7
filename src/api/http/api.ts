import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { getPath } from "hono/utils/url";
import type { Caller } from "../../access/caller.ts";
import { fingerprintOf } from "../../commands/fingerprint.ts";
import { type Claim, claimOf } from "../../commands/idempotency.ts";
import { type Change, type ChangeResult, runChange } from "../../commands/run.ts";
import { Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { object } from "../../platform/schema/fields.ts";
import { validate } from "../../platform/schema/validate.ts";
import { decodeJson, readBytes } from "./body.ts";
import { chooseFormat, formatsOf } from "./formats.ts";
import { withoutCopies } from "./headers.ts";
import { describeRoute } from "./openapi.ts";
import { ReadLimits } from "./reads.ts";
import { refuse, respond } from "./respond.ts";
import type { Checked, HttpEnv, Route } from "./route.ts";

export type Authenticate = (secret: string) => Promise<Caller | undefined>;

type KeyedRoute = Route & Required<Pick<Route, "idempotencyKey">>;

const NO_FIELDS = object({});
const RECHECK_MS = 1000;

/** The HTTP API. Each subject declares its routes on it. */
export class Api {
  readonly app = new OpenAPIHono<HttpEnv>({ getPath: (request) => withoutStraySlashes(getPath(request)) });
  readonly reads = new ReadLimits();

  constructor(
    readonly authenticate: Authenticate,
    private readonly postgres: Postgres,
    private readonly log: Log,
  ) {
    this.app.notFound((c) =>
      refuse(new Refusal("not_found", `There is no ${c.req.method} route at this path.`, { missing: "route" })),
    );
    this.app.onError((err, c) => this.#answerTo(err, c));
  }

  #answerTo(err: unknown, c: Context): Response {
    if (err instanceof Refusal) return refuse(err);
    if (err instanceof HTTPException) return err.getResponse();
    if (err instanceof Outage) {
      return refuse(new Refusal("unavailable", `${err.store} did not answer. Send the same request again.`));
    }
    reportUnlessOutage(this.log, "a request failed", err, { route: `${c.req.method} ${c.req.routePath}` });
    return refuse(new Refusal("internal", "Something went wrong here. It is safe to send the same request again."));
  }

  /** A route that makes its own response. */
  route<const R extends Route>(route: R, handle: (request: Checked<R>) => Response | Promise<Response>): void {
    if (route.method !== "get" && route.roles.includes("desk") && !route.scopes?.desk) {
      throw new Error(`The route ${route.name} lets the desk change something, so it must declare scopes.desk.`);
    }
    this.app.openAPIRegistry.registerPath(describeRoute(route));
    const path = route.path.replace(/{(\w+)}/g, (_, name) => `:${name}${name === route.slashesIn ? "{.+}" : ""}`);
    this.app.on(route.method, path, async (c) => {
      try {
        return await handle((await this.#check(c, route)) as Checked<R>);
      } catch (error) {
        const refusal = this.#answerTo(error, c);
        if (route.retryAfter === false) refusal.headers.delete("retry-after");
        return refusal;
      }
    });
  }

  async #check(c: Context<HttpEnv>, route: Route) {
    const began = performance.now();
    const caller = route.roles.length > 0 ? await this.authorize(c, route.roles, route.scopes) : null;
    const params = route.params && readParams(c, route, route.params);
    const query = readQuery(c, route);
    const format = route.method === "get" ? chooseFormat(c, formatsOf(route)) : "json";
    if (!route.body) return { c, caller, params, query, format };

    const sent = decodeJson(await readBytes(c));
    const body = validate(route.body, sent);
    // A body can take minutes to come, and a key can be revoked meanwhile.
    if (performance.now() - began > RECHECK_MS) await this.authorize(c, route.roles);
    return { c, caller, params, query, format, sent, body };
  }

  /** A route that changes nothing, and answers 200 with what `read` gives, or leaves a caller who wants CSV to `asCsv`. */
  read<const R extends Route>(
    route: R,
    read: (request: Checked<R>) => object | Promise<object>,
    asCsv?: (request: Checked<R>) => Promise<Response>,
  ): void {
    const isBounded = route.roles.includes("counterparty") || route.roles.includes("link");
    const problems = [...(route.problems ?? []), ...(isBounded ? (["too_many_requests"] as const) : [])];
    this.route<R>({ ...route, problems, ...(asCsv && { csv: true }) }, async (request) =>
      asCsv && request.format === "csv"
        ? asCsv(request)
        : respond(200, JSON.stringify(await this.reads.run(request.caller, () => read(request)))),
    );
  }

  /** A route that changes something, in one transaction under the caller's Idempotency-Key. */
  change<const R extends KeyedRoute, Answer, Stored>(route: R, change: Change<Checked<R>, Answer, Stored>): void {
    const status = Number(Object.keys(route.answers)[0]);
    this.keyed(route, (request, claim) => runChange(this.postgres, change, request, status, claim));
  }

  /** A route that takes an Idempotency-Key, and calls `runChange` itself. */
  keyed<const R extends KeyedRoute>(
    route: R,
    handle: (request: Checked<R>, claim: Claim | null) => Promise<ChangeResult>,
  ): void {
    this.route<R>({ body: NO_FIELDS, ...route }, async (request) => {
      const { c, caller, params, sent, body } = request;
      const lines = c.env.incoming.headersDistinct["idempotency-key"];
      if (!lines?.some(Boolean) && route.idempotencyKey === "required") {
        throw new Refusal(
          "idempotency_key_required",
          "Send an Idempotency-Key header: a new random value for each decision, and the same one for its retries.",
        );
      }
      const fingerprint = () => fingerprintOf({ route: route.name, params, sent, body: body as object });
      const { status, json, replayed } = await handle(
        request,
        lines ? claimOf(caller as Caller, lines, fingerprint()) : null,
      );
      return respond(status, json, replayed ? { "idempotent-replayed": "true" } : {});
    });
  }

  /** Gives the caller, or throws a 401 or 403. */
  async authorize(c: Context, roles: Route["roles"], scopes: Route["scopes"] = {}): Promise<Caller> {
    const secret = /^bearer\s+(\S+)$/i.exec(withoutCopies(c.req.header("authorization") ?? ""))?.[1];
    if (!secret) throw new Refusal("unauthorized", "Send your key in a header: Authorization: Bearer KEY.");
    const caller = await this.authenticate(secret);
    if (!caller) throw new Refusal("unauthorized", "This key is not known, or was revoked.");
    if (!roles.includes(caller.role)) {
      throw new Refusal("forbidden", `This route is for ${roles.join(" or ")}, and your role is ${caller.role}.`);
    }
    const scope = caller.role !== "link" && scopes[caller.role];
    if (!scope || caller.scopes.includes(scope)) return caller;
    throw new Refusal("forbidden", `This route needs the scope ${scope}, which your key does not have.`);
  }
}

/** Slashes are doubled, or left at the end, where a base URL and a path are joined. Pages redirect by themselves. */
function withoutStraySlashes(path: string): string {
  if (!path.includes("//") && !path.endsWith("/")) return path;
  return path.replace(/^\/+(v1|healthz|readyz|metrics|openapi\.json)(?:\/+(.*[^/]))?\/*$/, (_, top, rest) =>
    rest ? `/${top}/${rest}` : `/${top}`,
  );
}

/** A malformed id names nothing, unless the route is there to create what it names. */
function readParams(c: Context, route: Route, schema: NonNullable<Route["params"]>) {
  if (route.method === "put") return validate(schema, c.req.param());
  const params = schema.safeParse(c.req.param());
  if (params.success) return params.data;
  const [issue] = params.error.issues;
  throw new Refusal("not_found", `The ${issue?.path.join(".")} in the path is malformed: ${issue?.message}.`);
}

/** As in a body, what we would ignore is refused: `?quantity=1` must not accept the whole quote. */
function readQuery(c: Context, route: Route) {
  const takesNone = route.roles.length > 0 && c.req.url.includes("?");
  if (!route.query && !takesNone) return undefined;
  const twice = Object.entries(c.req.queries()).find(([, values]) => values.length > 1);
  if (twice) throw invalid({ path: twice[0], message: "is given twice" });
  return validate(route.query ?? NO_FIELDS, c.req.query());
}
