import { gzipSync } from "node:zlib";
import { z } from "@hono/zod-openapi";
import { LINK_ROLES } from "../../access/caller.ts";
import { isLegacy, linkSecret } from "../../access/link-secret.ts";
import { reaches } from "../../access/reach.ts";
import { sees } from "../../access/visibility.ts";
import type { Inbox } from "../../arrival/inbox/inbox.ts";
import { MAX_GROUP } from "../../books/quotes/groups.ts";
import { isLive, type Quote, QuoteSchema } from "../../books/quotes/quote.ts";
import { findOwnSiblings, findQuotes } from "../../books/quotes/store.ts";
import { withToken } from "../../books/quotes/token.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { found } from "../../platform/refusal.ts";
import { commaList, object, uuid } from "../../platform/schema/fields.ts";
import type { Signer } from "../../platform/signer.ts";
import { type Api, bearerOf } from "../http/api.ts";
import { respond } from "../http/respond.ts";
import { isShutOff, readPage, refuseIfRevoked } from "./read.ts";
import { PageSchema } from "./schema.ts";

const tag = "Links";
/** An answer up to this long fits one packet as it is. */
const PLAIN_LENGTH = 1000;

interface Needs {
  postgres: Postgres;
  inbox: Inbox;
  signer: Signer;
}

/** The reads that only the holder of a link makes. */
export function pageRoutes(api: Api, { postgres, inbox, signer }: Needs): void {
  api.route(
    {
      name: "getPage",
      tag,
      summary: "Read all that a link's page shows",
      description:
        "A new price never comes without the accept of the old one, decided or not. It needs both Postgres and Redis.",
      method: "get",
      path: "/v1/page",
      roles: LINK_ROLES,
      query: object({
        tapped: commaList(uuid, MAX_GROUP)
          .optional()
          .openapi({ description: "The ids of quotes to include even if they have ended, separated by commas." }),
        trade: uuid.optional().openapi({ description: "For a standing link: a trade to include, however old." }),
      }),
      answers: { 200: PageSchema },
    },
    async ({ c, caller, query, turn }) => {
      const read = () => postgres.transaction((tx) => readPage(tx, inbox, signer, caller, query), "prepared");
      const json = JSON.stringify(await turn(read));
      if (json.length <= PLAIN_LENGTH || !/\bgzip\b(?!;q=0)/.test(c.req.header("accept-encoding") ?? ""))
        return respond(200, json);
      // Every open page polls, and Hono's `compress` streams: for 6 KB that takes nine times the CPU of this call.
      return respond(200, gzipSync(json, { level: 1 }), { "content-encoding": "gzip" });
    },
  );

  api.read(
    {
      name: "listSiblings",
      tag,
      summary: "List the other quotes of a link's group",
      description:
        "Its counterparty's own that are live or have traded, each with a secret that accepts it. For a link from release 0.2.0 or earlier, none is live once its own quote is cancelled.",
      method: "get",
      path: "/v1/quotes/{id}/siblings",
      roles: ["link"],
      params: object({ id: uuid }),
      answers: { 200: z.object({ data: z.array(z.object({ quote: QuoteSchema, secret: z.string() })) }) },
    },
    async ({ c, params, caller }) => {
      const [quote] = await postgres.run(findQuotes([params.id]));
      const isVisible = quote && sees(caller, quote.counterpartyId) && (await reaches(postgres, caller, quote.id));
      const siblings = await postgres.run(findOwnSiblings(found(isVisible && quote, "quote")));
      await refuseIfRevoked(postgres, caller);
      const withSecret = (sibling: Quote) => ({
        quote: withToken(signer, sibling),
        secret: isLegacy(caller) ? linkSecret(signer, sibling.id, sibling.counterpartyId) : bearerOf(c),
      });
      const shown = isLegacy(caller) && isShutOff(quote) ? siblings.filter((sibling) => !isLive(sibling)) : siblings;
      return { data: shown.map(withSecret) };
    },
  );
}
