import {
  adjustPosition,
  findInstrument,
  InstrumentSchema,
  listInstruments,
  putInstrument,
  unusedInstrument,
} from "../books/limits/instruments.ts";
import { versionSeen } from "../books/limits/version.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import {
  changeable,
  currency,
  decimal,
  filledText,
  instrument,
  limitOr,
  object,
  quantity,
  size,
} from "../platform/schema/fields.ts";
import { page, paging } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Instruments";
const params = object({ symbol: instrument.openapi({ description: "A `/` in it may be bare or percent-encoded." }) });

const bound = (schema: typeof decimal, example: string) =>
  changeable(limitOr(schema)).openapi({ description: "`unlimited` for no bound.", example });

export function instrumentRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  api.change(
    {
      name: "putInstrument",
      tag,
      summary: "Create an instrument, or set its position limit and bounds",
      description:
        "A field that is left out keeps its value. A quote, order, match or amendment outside the bounds is refused.",
      method: "put",
      path: "/v1/instruments/{symbol}",
      roles: ["desk"],
      scopes: { desk: "admin" },
      idempotencyKey: "required",
      params,
      slashesIn: "symbol",
      body: object({
        version: versionSeen,
        positionLimit: limitOr(size).openapi({ description: "`unlimited` for none.", example: "5000000" }),
        currency: changeable(currency).openapi({ description: "The one that it trades in, or `any`.", example: "USD" }),
        minPrice: bound(decimal, "0.9"),
        maxPrice: bound(decimal, "1.3"),
        maxQuantity: bound(quantity, "1000000"),
      }).openapi({ example: { version: 0, positionLimit: "5000000", currency: "USD" } }),
      answers: { 200: InstrumentSchema },
      problems: ["version_conflict"],
    },
    {
      apply: (tx, { params, body, caller }) => putInstrument(tx, params.symbol, body, caller.credentialId),
    },
  );

  api.change(
    {
      name: "adjustPosition",
      tag,
      summary: "Record what the desk bought or sold elsewhere",
      description: "It records a fact, so the position limit does not refuse it.",
      method: "post",
      path: "/v1/instruments/{symbol}/adjustments",
      roles: ["desk"],
      scopes: { desk: "admin" },
      idempotencyKey: "required",
      params,
      slashesIn: "symbol",
      body: object({
        quantity: decimal
          .refine((value) => value !== "0", "must not be zero")
          .openapi({ description: "Above zero for a purchase, below for a sale.", example: "-500" }),
        reason: filledText().openapi({ example: "Hedged on the exchange" }),
      }),
      answers: { 200: InstrumentSchema },
    },
    { apply: (tx, { params, body, caller }) => adjustPosition(tx, params.symbol, body, caller.credentialId) },
  );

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
      params,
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
