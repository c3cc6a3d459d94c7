import { findInstrument, InstrumentSchema, listInstruments, unusedInstrument } from "../books/limits/instruments.ts";
import { adjustPosition, instrumentParams, putInstrument } from "../commands/limits.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { instrument, object } from "../platform/schema/fields.ts";
import { page, paging } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Instruments";
export function instrumentRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  api.command(putInstrument, {
    tag,
    summary: "Create an instrument, or set its position limit and bounds",
    description:
      "A field that is left out keeps its value. A quote, order, match or amendment outside the bounds is refused.",
    method: "put",
    path: "/v1/instruments/{symbol}",
    slashesIn: "symbol",
    answers: { 200: InstrumentSchema },
    problems: ["version_conflict"],
  });

  api.command(adjustPosition, {
    tag,
    summary: "Record what the desk bought or sold elsewhere",
    description: "It records a fact, so the position limit does not refuse it.",
    method: "post",
    path: "/v1/instruments/{symbol}/adjustments",
    slashesIn: "symbol",
    answers: { 200: InstrumentSchema },
  });

  api.read(
    {
      name: "getInstrument",
      tag,
      summary: "Read a position",
      description:
        "Instruments need no registering: one that was never used has version 0, no limit and a position of zero.",
      method: "get",
      path: "/v1/instruments/{symbol}",
      roles: ["desk", "ops"],
      params: instrumentParams,
      slashesIn: "symbol",
      answers: { 200: InstrumentSchema },
    },
    async ({ params: { symbol } }) => (await findInstrument(postgres, symbol)) ?? unusedInstrument(symbol),
  );

  api.read(
    {
      name: "listInstruments",
      tag,
      summary: "List positions",
      method: "get",
      path: "/v1/instruments",
      roles: ["desk", "ops"],
      query: object(paging(instrument)),
      answers: { 200: pageOf(InstrumentSchema) },
    },
    async ({ query }) => page(await listInstruments(postgres, query), query.limit, ({ symbol }) => symbol),
  );
}
