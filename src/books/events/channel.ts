import type { Keyspace } from "../../platform/redis.ts";
import { Subscription } from "../../platform/subscription.ts";

// The Redis channel on which sequencers say that the feed has grown. It is only a shortcut: it carries no event, and
// whoever listens also looks at Postgres every second.

/** How far the feed now goes for one audience: a counterparty's id, EVERYONE, or DESK_ONLY. */
export interface Advance {
  audience: string;
  position: number;
}

/** No counterparty has this id. */
export const DESK_ONLY = "";

const channelOf = (prefix: string) => `${prefix}:feed`;

export function publishAdvances({ redis, prefix }: Keyspace, advances: Advance[]): void {
  const lines = advances.map(({ position, audience }) => `${position} ${audience}`);
  redis.publish(channelOf(prefix), lines.join("\n")).catch(() => {});
}

export function feedSubscription(redisUrl: string, prefix: string, onAdvances: (advances: Advance[]) => void) {
  return new Subscription(redisUrl, channelOf(prefix), (lines) => onAdvances(lines.split("\n").map(parseAdvance)));
}

function parseAdvance(line: string): Advance {
  const [position, audience = DESK_ONLY] = line.split(" ");
  return { audience, position: Number(position) };
}
