import { LINKING } from "../../access/caller.ts";
import { findLinks, type Link } from "../../access/links.ts";
import { findAnswered } from "../../books/quotes/pruned.ts";
import { findQuotes } from "../../books/quotes/store.ts";
import { assertDefined } from "../../platform/errors.ts";
import { found } from "../../platform/refusal.ts";
import { counterpartyId, object, optional, text, time, uuid } from "../../platform/schema/fields.ts";
import { always, command } from "../command.ts";
import { createStandingLink, legacyUrlOf, linkToQuote, showLink } from "./create.ts";
import { revokeLinks, revokeLinksTo } from "./revoke.ts";

const params = object({ id: uuid });
const REVOKING = { roles: ["desk"], scopes: { desk: ["links", "admin"] }, idempotencyKey: "honoured", params } as const;

export const createLink = command(
  {
    name: "createLink",
    ...LINKING,
    idempotencyKey: "required",
    body: object({
      counterpartyId,
      label: optional(text()).openapi({ description: "For the desk and ops, such as whose phone it is on." }),
      expiresAt: optional(time).openapi({ description: "Left out, it lasts until it is revoked." }),
    }).openapi("NewLink", { example: { counterpartyId: "acme", label: "Yard office" } }),
  },
  {
    run: (tx, request) => createStandingLink(tx, request.body, request),
    toStored: (link) => link.id,
    async replay(tx, id, request) {
      const link = { ...(await showLink(tx, id, request)), lastUsedAt: null };
      return link.revokedAt ? { ...link, url: null } : link;
    },
  },
);

export const linkQuote = command(
  { name: "linkQuote", ...LINKING, idempotencyKey: "honoured", params },
  {
    run: (tx, request) => linkToQuote(tx, request.params.id, request),
    toStored: ({ id, lastUsedAt }): Pick<Link, "id" | "lastUsedAt"> | null => ({ id, lastUsedAt }),
    async replay(tx, first, request) {
      const [quote] = await findAnswered(tx, [request.params.id]);
      // Releases up to 0.2.0 stored null.
      if (first === null) return { url: legacyUrlOf(assertDefined(quote), request) };
      return { ...(await showLink(tx, first.id, request)), ...first };
    },
  },
);

export const revokeLink = command(
  { name: "revokeLink", ...REVOKING },
  {
    isBrake: always,
    async run(tx, { params, caller }) {
      await revokeLinks(tx, [params.id], caller.credentialId);
      return found((await tx.run(findLinks([params.id])))[0], "link");
    },
  },
);

export const unlinkQuote = command(
  { name: "unlinkQuote", ...REVOKING },
  {
    isBrake: always,
    async run(tx, { params, caller }) {
      const [quote] = await tx.run(findQuotes([params.id]));
      return { revoked: await revokeLinksTo(tx, found(quote, "quote"), caller.credentialId) };
    },
  },
);
