import type { HttpBindings } from "@hono/node-server";
import type { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Access, CallerOf } from "../../access/caller.ts";
import type { Parsed } from "../../commands/command.ts";
import type { Origin } from "../../ops/counterparties/recorder.ts";
import type { Turn } from "../../platform/lanes.ts";
import type { RefusalCode } from "../../platform/refusal.ts";
import type { Correlation } from "../../platform/tracing.ts";
import type { Format } from "./formats.ts";
import type { Ticket } from "./scheduler.ts";

export type HttpEnv = {
  Bindings: HttpBindings;
  Variables: {
    /** Whose call it is, where no Bearer key tells. */
    origin?: Origin;
    /** As much as was read of a call that is refused. */
    refusedBody?: unknown;
  };
};

/** All that there is to know about a route from outside. Its checks and its OpenAPI entry both follow from this. */
export interface Route extends Access {
  /** The operation's name in the OpenAPI document. */
  name: string;
  tag: string;
  summary: string;
  description?: string;
  method: "get" | "post" | "put" | "delete";
  /** With parameters in braces. */
  path: string;
  /** For a route with no roles that checks a Bearer key itself, if one is sent. */
  takesKey?: true;
  params?: z.ZodObject;
  /** The parameter of the path that may hold bare slashes. */
  slashesIn?: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** For a route that reads `bytes` itself: this is documented, and not checked. */
  documentedBody?: z.ZodType;
  /** Set by the routes of commands. */
  idempotencyKey?: "required" | "honoured";
  /** For a route that takes accepts: one, or a batch. */
  accepts?: "one" | "batch";
  /** For a route with no roles: the party in whose lane a call starts. By default it is a stranger. */
  partyOf?(c: Context): string | undefined;
  /** For the route of a command that can be a brake. */
  brakes?: boolean;
  /** What `Prefer` does here. */
  prefer?: string;
  /** Relays get no `Retry-After`, which would override their schedule, and a 503 for a 429, on which some shut an endpoint. */
  forRelays?: true;
  /** Whether `Accept: text/csv` gives the whole list. */
  csv?: true;
  /** Whether `Accept: text/event-stream` gives server-sent events. */
  stream?: true;
  /** Request headers that it reads itself, each with what it means. */
  headers?: Record<string, string>;
  /** Its successes, by status. */
  answers: Record<number, z.ZodType>;
  /** Its refusals, beside those that any route of its kind can give. */
  problems?: readonly RefusalCode[];
}

/** A request that has passed its route's checks. */
export interface Checked<R extends Route> extends Correlation {
  c: Context<HttpEnv>;
  caller: R["roles"] extends readonly [] ? null : CallerOf<R>;
  params: Parsed<R["params"]>;
  query: Parsed<R["query"]>;
  body: Parsed<R["body"]>;
  /** The body before its schema read it. */
  sent: unknown;
  /** The body as it came, for a route with a `documentedBody`. */
  bytes: Buffer;
  /** When the whole request had been read, by `performance.now()`. */
  arrivedAt: number;
  ticket: Ticket;
  /** The ticket's. Whatever uses the shared connections does so in a turn. */
  turn: Turn;
  /** What the Accept header of a GET prefers. A change is always answered in JSON. */
  format: Format;
}

/** Whether nobody is left to read the answer. */
export const hungUp = (c: Context<HttpEnv>) => c.env.incoming.socket.destroyed;
