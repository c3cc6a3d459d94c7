import { z } from "@hono/zod-openapi";
import { scoped } from "../access/visibility.ts";
import { refuseLookalikeFilter } from "../books/limits/symbols.ts";
import { NewPrice, nameOfPrice, PriceSchema } from "../books/prices/price.ts";
import { listStoppedPrices } from "../books/prices/stopped.ts";
import { listPrices } from "../books/prices/store.ts";
import { setPrices, withTokens } from "../commands/withdrawals/ticks.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { counterpartyId, instrument, object, text } from "../platform/schema/fields.ts";
import { page, paging } from "../platform/schema/paging.ts";
import { pageOf, time } from "../platform/schema/shapes.ts";
import type { Signer } from "../platform/signer.ts";
import type { Api } from "./http/api.ts";
import { ProblemSchema } from "./http/problem.ts";

const tag = "Prices";

const acceptedFirst = z.boolean().openapi({
  description: "Whether an accept of the last tick has traded, or arrived first and is being decided.",
});

const TickResultSchema = z
  .discriminatedUnion("status", [
    z
      .object({ status: z.literal("set"), ...PriceSchema.shape, acceptedFirst })
      .openapi("PriceSet", { description: "With this tick's quotes, as they are now." }),
    z
      .object({
        status: z.literal("superseded"),
        ...PriceSchema.shape,
        asOf: PriceSchema.shape.asOf.nullable(),
        acceptedFirst,
      })
      .openapi("PriceSuperseded", {
        description: "A later tick, mass cancel or halt came first. With the price's open sides, which are unchanged.",
      }),
    z
      .object({
        status: z.literal("error"),
        ...ProblemSchema.pick({ code: true, detail: true, errors: true }).shape,
        counterpartyId: PriceSchema.shape.counterpartyId.nullable(),
        instrument: PriceSchema.shape.instrument.nullable(),
        asOf: PriceSchema.shape.asOf.nullable(),
        bid: z.null(),
        offer: z.null(),
        acceptedFirst,
      })
      .openapi("PriceError", { description: "The price is pulled, if its counterparty and instrument can be read." }),
  ])
  .openapi("PriceResult");

const StoppedPriceSchema = z
  .discriminatedUnion("status", [
    z.object({ status: z.literal("used_up"), ...PriceSchema.shape }).openapi("PriceUsedUp", {
      description:
        "An accept traded or was rejected. With the tick's quotes as they are now, less any that the desk cancelled.",
    }),
    z
      .object({
        status: z.literal("error"),
        ...ProblemSchema.pick({ code: true, detail: true, errors: true }).shape,
        ...PriceSchema.shape,
      })
      .openapi("PriceRefused", { description: "Its latest tick was refused, so it has no side." }),
  ])
  .openapi("StoppedPrice");

const pagingByName = paging(text(200).refine((name) => name.includes(" ")));

export function priceRoutes(api: Api, { postgres, signer }: { postgres: Postgres; signer: Signer }): void {
  api.app.openAPIRegistry.register("NewPrice", NewPrice);
  api.command(setPrices, {
    tag,
    summary: "Set up to 1,000 prices",
    description:
      "Each price's quotes are withdrawn and its new sides issued, in one step. Results come in order, and an item that fails pulls its price and spoils no other. A repeat with the same `asOf` issues nothing.\n\n" +
      "An accept that arrived first wins. After a 503 with `recorded: true`, the prices are pulled as of this call's arrival.",
    method: "post",
    path: "/v1/prices",
    answers: {
      200: z.object({
        results: z.array(TickResultSchema),
        serverTime: time.openapi({ description: "By the clock that judges `asOf`, when the tick was carried out." }),
      }),
    },
  });

  api.read(
    {
      name: "listPrices",
      tag,
      summary: "List the prices that have an open side",
      description: "By counterparty, and then instrument. A side that is not open is null.",
      method: "get",
      path: "/v1/prices",
      roles: ["desk", "ops", "counterparty", "standing_link"],
      query: object({
        counterpartyId: counterpartyId.optional(),
        instrument: instrument.optional(),
        ...pagingByName,
      }),
      answers: { 200: pageOf(PriceSchema) },
    },
    async ({ query, caller }) => {
      await refuseLookalikeFilter(postgres, caller.counterpartyId, query.instrument);
      const prices = await postgres.transaction((tx) => listPrices(tx, scoped(caller, query)), "snapshot");
      const { data, next } = page(prices, query.limit, nameOfPrice);
      // One may have expired between the two reads.
      const open = data.filter(({ bid, offer }) => bid ?? offer);
      return { data: caller.role === "ops" ? open : open.map((price) => withTokens(signer, price)), next };
    },
  );

  api.read(
    {
      name: "listStoppedPrices",
      tag,
      summary: "List the prices that are used up or were refused",
      description:
        "Each is listed until its next tick, or a mass cancel or halt that covers it. One that is used up also leaves when its life ends.",
      method: "get",
      path: "/v1/prices/stopped",
      roles: ["desk", "ops"],
      query: object(pagingByName),
      answers: { 200: pageOf(StoppedPriceSchema) },
    },
    async ({ query }) =>
      page(await postgres.transaction((tx) => listStoppedPrices(tx, query), "snapshot"), query.limit, nameOfPrice),
  );
}
