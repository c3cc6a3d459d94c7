import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { Outage } from "../lib/errors.ts";
import type { Log } from "../lib/log.ts";
import type { Postgres } from "../lib/postgres.ts";
import { decodeJson, readBytes } from "./body.ts";
import type { Caller } from "./caller.ts";
import { type Change, runChange } from "./change.ts";
import { object } from "./fields.ts";
import { claimOf, parseIdempotencyKey } from "./idempotency.ts";
import { describeRoute } from "./openapi.ts";
import { invalid, Problem } from "./problem.ts";
import { refuse, respond } from "./respond.ts";
import type { Checked, HttpEnv, Route } from "./route.ts";
import { validate } from "./validate.ts";

export type Authenticate = (secret: string) => Promise<Caller | undefined>;

const NO_FIELDS = object({});
const RECHECK_MS = 1000;

/** The HTTP API. Each subject declares its routes on it. */
export class Api {
  readonly app = new OpenAPIHono<HttpEnv>();
  readonly routes: Route[] = [];

  constructor(
    readonly authenticate: Authenticate,
    private readonly postgres: Postgres,
    log: Log,
  ) {
    this.app.notFound((c) =>
      refuse(new Problem("not_found", `There is no ${c.req.method} route at this path.`, { missing: "route" })),
    );
    this.app.onError((err, c) => {
      if (err instanceof Problem) return refuse(err);
      if (err instanceof HTTPException) return err.getResponse();
      if (err instanceof Outage) {
        return refuse(new Problem("unavailable", `${err.store} did not answer. Send the same request again.`));
      }
      log.error({ err, route: `${c.req.method} ${c.req.routePath}` }, "a request failed");
      return refuse(new Problem("internal", "Something went wrong here. It is safe to send the same request again."));
    });
  }

  /** A route that makes its own response. */
  route<const R extends Route>(route: R, handle: (request: Checked<R>) => Response | Promise<Response>): void {
    this.routes.push(route);
    this.app.openAPIRegistry.registerPath(describeRoute(route));
    this.app.on(route.method, route.path.replace(/{(\w+)}/g, ":$1"), async (c) => {
      const began = performance.now();
      const request = {
        c,
        caller: route.roles.length > 0 ? await this.authorize(c, route.roles) : null,
        params: route.params && readParams(c, route, route.params),
        query: readQuery(c, route),
        body: route.body && validate(route.body, decodeJson(await readBytes(c))),
      };
      // A body can take minutes to come, and a key can be revoked meanwhile.
      if (route.body && performance.now() - began > RECHECK_MS) await this.authorize(c, route.roles);
      return handle(request as Checked<R>);
    });
  }

  /** A route that changes nothing, and answers 200 with what `read` gives. */
  read<const R extends Route>(route: R, read: (request: Checked<R>) => object | Promise<object>): void {
    this.route(route, async (request) => respond(200, JSON.stringify(await read(request))));
  }

  /** A route that changes something, in one transaction under the caller's Idempotency-Key. */
  change<const R extends Route & Required<Pick<Route, "idempotencyKey">>, Answer, Memo>(
    route: R,
    change: Change<Checked<R>, Answer, Memo>,
  ): void {
    const status = Number(Object.keys(route.answers)[0]);
    this.route<R>({ body: NO_FIELDS, ...route }, (request) => {
      const header = request.c.req.header("idempotency-key");
      if (!header && route.idempotencyKey === "required") {
        throw new Problem(
          "idempotency_key_required",
          "Send an Idempotency-Key header: a new random value for each decision, and the same one for its retries.",
        );
      }
      const { metadata: _, ...body } = request.body as Record<string, unknown>;
      const terms = { route: route.name, params: request.params, body };
      const claim = header === undefined ? null : claimOf(request.caller as Caller, parseIdempotencyKey(header), terms);
      return runChange(this.postgres, change, request, status, claim);
    });
  }

  /** Gives the caller, or throws a 401 or 403. */
  async authorize(c: Context, roles: Route["roles"]): Promise<Caller> {
    const secret = /^bearer\s+(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    if (!secret) throw new Problem("unauthorized", "Send your key in a header: Authorization: Bearer KEY.");
    const caller = await this.authenticate(secret);
    if (!caller) throw new Problem("unauthorized", "This key is not known, or was revoked.");
    if (roles.includes(caller.role)) return caller;
    throw new Problem("forbidden", `This route is for ${roles.join(" or ")}, and your role is ${caller.role}.`);
  }
}

/** A malformed id names nothing, unless the route is there to create what it names. */
function readParams(c: Context, route: Route, schema: NonNullable<Route["params"]>) {
  if (route.method === "put") return validate(schema, c.req.param());
  const params = schema.safeParse(c.req.param());
  if (params.success) return params.data;
  const [issue] = params.error.issues;
  throw new Problem("not_found", `The ${issue?.path.join(".")} in the path is malformed: ${issue?.message}.`);
}

/** As in a body, what we would ignore is refused: `?quantity=1` must not accept the whole quote. */
function readQuery(c: Context, route: Route) {
  const takesNone = route.roles.length > 0 && c.req.url.includes("?");
  if (!route.query && !takesNone) return undefined;
  const twice = Object.entries(c.req.queries()).find(([, values]) => values.length > 1);
  if (twice) throw invalid({ path: twice[0], message: "is given twice" });
  return validate(route.query ?? NO_FIELDS, c.req.query());
}
