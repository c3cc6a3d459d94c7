import type { Context } from "hono";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { object } from "../../platform/schema/fields.ts";
import { validate } from "../../platform/schema/validate.ts";
import type { Route } from "./route.ts";

export const NO_FIELDS = object({});

/** A malformed id names nothing, unless the route is there to create what it names. */
export function readParams(c: Context, route: Route, schema: NonNullable<Route["params"]>) {
  if (route.method === "put") return validate(schema, c.req.param());
  const params = schema.safeParse(c.req.param());
  if (params.success) return params.data;
  const [issue] = params.error.issues;
  throw new Refusal("not_found", `The ${issue?.path.join(".")} in the path is malformed: ${issue?.message}.`);
}

/** As in a body, what we would ignore is refused: `?quantity=1` must not accept the whole quote. */
export function readQuery(c: Context, route: Route) {
  const takesNone = route.roles.length > 0 && c.req.url.includes("?");
  if (!route.query && !takesNone) return undefined;
  const twice = Object.entries(c.req.queries()).find(([, values]) => values.length > 1);
  if (twice) throw invalid({ path: twice[0], message: "is given twice" });
  return validate(route.query ?? NO_FIELDS, c.req.query());
}
