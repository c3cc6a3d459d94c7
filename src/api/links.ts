import { z } from "@hono/zod-openapi";
import { findLinks, LinkSchema, listLinks } from "../access/links.ts";
import { createLink, linkQuote, revokeLink, unlinkQuote } from "../commands/links/commands.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { counterpartyId, flag, object, uuid } from "../platform/schema/fields.ts";
import { order, page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Links";
const STOPS = "within 5 seconds. An accept that arrived before that still counts.";

export function linkRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  api.command(createLink, {
    tag,
    summary: "Make a standing link",
    description:
      "Whoever holds it can accept and decline all of the counterparty's quotes, and read its outcomes, trades, balances and settlements. A repeat shows the `url` until the link is revoked.",
    method: "post",
    path: "/v1/links",
    answers: { 201: z.object({ ...LinkSchema.shape, url: z.url().nullable() }).openapi("StandingLink") },
  });

  api.command(linkQuote, {
    tag,
    summary: "Make a link to a quote",
    description:
      "Whoever holds it can read, accept and decline this quote, its successors, and its counterparty's others in their groups. Your key gets the same link until that is revoked. A keyed repeat gets the first answer's link, even if revoked; one of a call to release 0.2.0 or earlier has only the `url`.",
    method: "post",
    path: "/v1/quotes/{id}/link",
    answers: { 200: z.object({ ...LinkSchema.shape, url: z.url() }).openapi("QuoteLink") },
    problems: ["pruned"],
  });

  api.read(
    {
      name: "listLinks",
      tag,
      summary: "List links, oldest first",
      description: "Without their URLs. Links from release 0.2.0 or earlier are stored nowhere, and are not listed.",
      method: "get",
      path: "/v1/links",
      roles: ["desk", "ops"],
      query: object({
        counterpartyId: counterpartyId.optional(),
        quoteId: uuid.optional().openapi({ description: "The quote that it was made for." }),
        standing: flag.optional().openapi({ description: "Only standing links, or with false only those to quotes." }),
        order,
        ...pagingById,
      }),
      answers: { 200: pageOf(LinkSchema) },
    },
    async ({ query }) => page(await listLinks(postgres, query), query.limit, ({ id }) => id),
  );

  api.read(
    {
      name: "getLink",
      tag,
      summary: "Read a link, without its URL",
      method: "get",
      path: "/v1/links/{id}",
      roles: ["desk", "ops"],
      params: object({ id: uuid }),
      answers: { 200: LinkSchema },
    },
    async ({ params }) => found((await postgres.run(findLinks([params.id])))[0], "link"),
  );

  api.command(revokeLink, {
    tag,
    summary: "Revoke a link",
    description: `It stops working ${STOPS}`,
    method: "delete",
    path: "/v1/links/{id}",
    answers: { 200: LinkSchema },
  });

  api.command(unlinkQuote, {
    tag,
    summary: "Revoke every link to a quote's group",
    description: `Also links to its predecessors, and those from release 0.2.0 or earlier, which are not listed. Standing links stay. They stop working ${STOPS}`,
    method: "delete",
    path: "/v1/quotes/{id}/link",
    answers: { 200: z.object({ revoked: z.array(LinkSchema) }) },
  });
}
