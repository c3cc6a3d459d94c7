import type { HttpBindings } from "@hono/node-server";
import type { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Caller, Role, SCOPES } from "../../access/caller.ts";
import type { RefusalCode } from "../../platform/refusal.ts";
import type { Format } from "./formats.ts";

export type HttpEnv = { Bindings: HttpBindings };

/** All that there is to know about a route from outside. Its checks and its OpenAPI entry both follow from this. */
export interface Route {
  /** The operation's name in the OpenAPI document. */
  name: string;
  tag: string;
  summary: string;
  description?: string;
  method: "get" | "post" | "put" | "delete";
  /** With parameters in braces. */
  path: string;
  /** Who may call it. With none, it asks for no credential. */
  roles: readonly Role[];
  /** For a route with no roles that checks a Bearer key itself, if one is sent. */
  takesKey?: true;
  /** The scope that a key of each role needs. A route by which the desk changes something must name one. */
  scopes?: { [R in keyof typeof SCOPES]?: (typeof SCOPES)[R][number] };
  params?: z.ZodObject;
  /** The parameter of the path that may hold bare slashes. */
  slashesIn?: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** For a route that reads its own body: this is documented, and not checked. */
  documentedBody?: z.ZodType;
  /** Set by routes that go through `Api.change`. */
  idempotencyKey?: "required" | "honoured";
  /** What `Prefer` does here. */
  prefer?: string;
  /** False for callers whose own rule for retries a `Retry-After` would override. */
  retryAfter?: false;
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

type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

/** A request that has passed its route's checks. */
export interface Checked<R extends Route> {
  c: Context<HttpEnv>;
  caller: R["roles"] extends readonly [] ? null : Extract<Caller, { role: R["roles"][number] }>;
  params: Parsed<R["params"]>;
  query: Parsed<R["query"]>;
  body: Parsed<R["body"]>;
  /** The body before its schema read it. */
  sent: unknown;
  /** What the Accept header of a GET prefers. A change is always answered in JSON. */
  format: Format;
}

/** Whether nobody is left to read the answer. */
export const hungUp = (c: Context<HttpEnv>) => c.env.incoming.socket.destroyed;
