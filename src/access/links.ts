import { randomInt } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { array, indexed, type Sql, sql, where } from "../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../platform/postgres/statement.ts";
import type { Revised } from "../platform/refreshing-cache.ts";
import type { PageQuery } from "../platform/schema/paging.ts";
import * as shape from "../platform/schema/shapes.ts";
import type { Credential, LinkHolder } from "./caller.ts";
import { LEGACY_LINK } from "./link-secret.ts";

export const LinkSchema = z
  .object({
    id: shape.id,
    counterpartyId: shape.counterpartyId,
    quoteId: shape.id.nullable().openapi({ description: "Null for a standing link." }),
    label: z.string().nullable().openapi({ description: "Null for a counterparty." }),
    createdBy: z.string().openapi({ description: "The id of the key that made it. A counterparty sees `desk`." }),
    createdAt: shape.time,
    expiresAt: shape.time.nullable(),
    revokedAt: shape.time.nullable(),
    lastUsedAt: shape.time.nullable().openapi({ description: "At most 15 seconds behind." }),
  })
  .openapi("Link");

export type Link = z.output<typeof LinkSchema>;

/** Only letters and digits, which no mail filter escapes and no chat app takes for markup. */
const ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789";
/** 144 bits. */
const LENGTH = 28;

export const LINK_SECRET = new RegExp(`^fql[a-z0-9]{${LENGTH}}$`);

export const newLinkSecret = () =>
  `fql${Array.from({ length: LENGTH }, () => ALPHABET[randomInt(ALPHABET.length)]).join("")}`;

const REVOKED_AT = sql`(select revoked_at from revocations where credential_id = links.id::text)`;

const COLUMNS = sql`id, counterparty_id as "counterpartyId", quote_id as "quoteId", label, created_by as "createdBy",
  created_at as "createdAt", expires_at as "expiresAt", ${REVOKED_AT} as "revokedAt",
  (select last_used_at from credential_uses where credential_id = links.id::text) as "lastUsedAt"`;

/** A link whose quotes have all been pruned reaches nothing. */
const HAS_REACH = sql`(links.quote_id is null or exists (select from link_reach where link_id = links.id))`;

/** A condition for the links that work. */
export const IS_LIVE_LINK = sql`(${REVOKED_AT} is null and coalesce(links.expires_at > now(), true) and ${HAS_REACH})`;

export const findLinksWhere = (condition: Sql) =>
  allRows<Link>(sql`select ${COLUMNS} from links where ${condition} order by id`);

export const findLinks = (ids: string[]) => findLinksWhere(sql`id = any(${array("uuid", ids)})`);

export interface LinkFilter extends PageQuery {
  counterpartyId?: string | undefined;
  quoteId?: string | undefined;
  standing?: boolean | undefined;
}

export function listLinks(db: Queryable, filter: LinkFilter): Promise<Link[]> {
  const { counterpartyId, quoteId, standing, after, limit, order } = filter;
  const { matches, lead, direction, beyond } = indexed({ quote_id: quoteId, counterparty_id: counterpartyId }, order);
  const ofKind = standing !== undefined && (standing ? sql`quote_id is null` : sql`quote_id is not null`);
  return db.query(sql`
    select ${COLUMNS} from links ${where(...matches, ofKind, after && sql`id ${beyond} ${after}`)}
    order by ${lead} id ${direction} limit ${limit + 1}`);
}

/** What an edge keeps: each link that has a reach, by its hash, and `revoked` under a legacy link's revocation id. */
export type LinkEntry = Credential | "revoked";

interface Change {
  name: string;
  /** Null for a legacy link's revocation. */
  id: string | null;
  counterpartyId: string;
  quoteId: string | null;
  expiresAt: number | null;
  isRevoked: boolean;
  hasReach: boolean;
  revision: number;
}

/** So that no one read of a large table outlasts an edge's time-out. */
const CHANGES_PER_READ = 5000;

/** The links that were made or revoked after a revision. */
export async function changedLinks(db: Queryable, after: number): Promise<Revised<LinkEntry>[]> {
  const changes: Revised<LinkEntry>[] = [];
  for (let more = true; more; ) {
    const next = sql`revision > ${changes.at(-1)?.revision ?? after} order by revision limit ${CHANGES_PER_READ}`;
    const rows = await db.query<Change>(sql`
      select hash as name, id, counterparty_id as "counterpartyId", quote_id as "quoteId",
        1000 * date_part('epoch', expires_at) as "expiresAt", ${REVOKED_AT} is not null as "isRevoked",
        ${HAS_REACH} as "hasReach", revision::float8
      from (select * from links where ${next}) links
      union all select credential_id, null, null, null, null, null, null, revision
      from (select * from revocations where credential_id like ${`${LEGACY_LINK}:%`} and ${next}) revocations
      order by revision limit ${CHANGES_PER_READ}`);
    changes.push(...rows.map((row) => ({ name: row.name, entry: entryOf(row), revision: row.revision })));
    more = rows.length === CHANGES_PER_READ;
  }
  return changes;
}

const NO_SCOPES = [] as const;

function entryOf({ id, counterpartyId, quoteId, expiresAt, isRevoked, hasReach }: Change): LinkEntry | undefined {
  if (id === null) return "revoked";
  if (!hasReach) return undefined;
  const holder: LinkHolder = quoteId
    ? { role: "link", credentialId: id, scopes: NO_SCOPES, counterpartyId, quoteId }
    : { role: "standing_link", credentialId: id, scopes: NO_SCOPES, counterpartyId };
  return { holder, expiresAt, isRevoked };
}
