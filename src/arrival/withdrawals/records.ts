import type { Caller } from "../../access/caller.ts";
import { MAX_AHEAD_MS, priceNamed } from "../../books/prices/price.ts";
import { BOUNDS } from "../../platform/bounds.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Keyspace } from "../../platform/redis.ts";
import { redisOutage } from "../../platform/redis.ts";
import type { ArrivalClock } from "../clock.ts";
import { formatOf, LEFT_TO_NEWER } from "../format.ts";
import type { Cover, Recorded } from "./cover.ts";
import { Outstanding } from "./cover.ts";
import { SCRIPTS, SENDERS } from "./scripts.ts";

/** Whose room in Redis a withdrawal's record takes, and how large that room is. */
function quotaOf({ counterpartyId }: Caller, { quoteIds, groupId, tick }: Cover): [sender: string, bound: number] {
  const { counterparty, deskPrices, deskQuotes, deskScopes } = BOUNDS.recorded;
  if (counterpartyId) return [`counterparty:${counterpartyId}`, counterparty];
  if (tick) return [SENDERS.ticks, deskPrices];
  return quoteIds || groupId ? [SENDERS.quotes, deskQuotes] : [SENDERS.scopes, deskScopes];
}

/** A withdrawal's place in the order of arrival. */
export interface Stamped extends Pick<Recorded, "stamp" | "receivedAt"> {
  /** Whether `WAITS.withdrawalMs` has passed since it arrived. A late replace or tick only cancels, and issues nothing. */
  late: boolean;
}

export class WithdrawalRecords {
  readonly #key: string;

  constructor(private readonly keyspace: Keyspace) {
    this.#key = `${keyspace.prefix}:withdrawals`;
    for (const [name, lua] of Object.entries(SCRIPTS)) keyspace.redis.defineCommand(name, { numberOfKeys: 1, lua });
  }

  /** Stamps a withdrawal. A copy of one that is outstanding gets the first one's stamp. It writes to Redis at once. */
  async record(
    id: string,
    cover: Cover,
    request: { caller: Caller },
    { clock, arrivedAt }: { clock: Pick<ArrivalClock, "args">; arrivedAt: number },
  ): Promise<Stamped & { recorded: boolean }> {
    const { redis, prefix } = this.keyspace;
    const [sender, bound] = quotaOf(request.caller, cover);
    const [size, agoMs] = [
      (cover.quoteIds ?? cover.tick?.prices)?.length || 1,
      Math.floor(performance.now() - arrivedAt),
    ];
    // A tick that is carried out late only pulls, and for that its cover is enough.
    const kept = cover.tick ? { ...request, body: undefined } : request;
    const v = formatOf("withdrawal", kept);
    const args = [...clock.args, id, sender, size, bound, JSON.stringify(cover), JSON.stringify(kept), agoMs, v];
    const [entry, recorded, late] = await redis.recordWithdrawal(prefix, args).catch(redisOutage);
    const { stamp, receivedAt }: Recorded = JSON.parse(entry);
    return { stamp, receivedAt, recorded: recorded === 1, late: late === 1 };
  }

  /** For one that Postgres has carried out or refused. */
  async forget(id: string): Promise<void> {
    await this.keyspace.redis.forgetWithdrawal(this.keyspace.prefix, id).catch(redisOutage);
  }

  /** For a price that has been pulled. Its record stays if another tick has joined it since it was read. */
  async forgetLatePrice({ id, stamp, cover }: Recorded): Promise<void> {
    const { redis, prefix } = this.keyspace;
    await redis.forgetLatePrice(prefix, id, stamp, cover.tick?.asOf ?? 0).catch(redisOutage);
  }

  /**
   * Hands a withdrawal to the workers at once. A tick's record becomes one for each of its prices, which later ticks
   * join: so an outage of any length takes no more room than the desk has prices. Only ticks of one key join, since
   * those of a key that proves to have been revoked do not count.
   */
  async abandon(record: Pick<Recorded, "id" | "cover" | "receivedAt">, { credentialId }: Caller): Promise<void> {
    const { id, receivedAt, cover } = record;
    const { tick } = cover;
    const { redis, prefix } = this.keyspace;
    if (!tick) return void (await redis.abandonWithdrawal(prefix, id).catch(redisOutage));
    // A time that is far ahead must not become the price's.
    const asOf = tick.asOf > receivedAt + MAX_AHEAD_MS ? receivedAt : tick.asOf;
    const covers = tick.prices.map((name): Cover => ({ tick: { asOf, prices: [name] }, ...priceNamed(name) }));
    const prices = tick.prices.flatMap((name, i) => [`price:${credentialId}:${name}`, JSON.stringify(covers[i])]);
    await redis.abandonTick(prefix, id, asOf, prices).catch(redisOutage);
  }

  /** Keeps why it could not be finished, for ops. */
  async noteFailure(id: string, error: string): Promise<void> {
    await this.keyspace.redis.failWithdrawal(this.keyspace.prefix, id, error).catch(redisOutage);
  }

  /** How many a worker has met, and has left to one of a newer release. */
  async countLeftToNewer(): Promise<number> {
    const { redis } = this.keyspace;
    const errors = await redis.hgetall(`${this.#key}:errors`).catch(redisOutage);
    const ids = Object.keys(errors).filter((id) => errors[id] === LEFT_TO_NEWER);
    // A record that was deleted by hand leaves its error behind.
    const exist = await Promise.all(ids.map((id) => redis.hexists(this.#key, id))).catch(redisOutage);
    return exist.filter(Boolean).length;
  }

  /** The ids of those that their edges have not finished in time, oldest first. With no sender, all but the prices. */
  due(sender?: "scopes" | "latePrices"): Promise<string[]> {
    const { redis, prefix } = this.keyspace;
    return redis.dueWithdrawals(prefix, sender ? SENDERS[sender] : "").catch(redisOutage);
  }

  /** Undefined if it has been finished meanwhile. It throws if the record cannot be read. */
  async read<Request>(id: string): Promise<(Recorded & { request: Request }) | undefined> {
    const { redis } = this.keyspace;
    // The request first, since the two are deleted together.
    const [request, entry] = await Promise.all([
      redis.hget(`${this.#key}:requests`, id),
      redis.hget(this.#key, id),
    ]).catch(redisOutage);
    if (!entry) return undefined;
    return { ...JSON.parse(entry), id, request: JSON.parse(assertDefined(request, "withdrawal's request")) };
  }

  async outstanding(): Promise<Outstanding> {
    return new Outstanding(await this.all());
  }

  /** One that cannot be read is left out, and holds up no accept. The worker that tries it raises the alarm. */
  async all(): Promise<Recorded[]> {
    const entries = await this.keyspace.redis.hgetall(this.#key).catch(redisOutage);
    return Object.entries(entries).flatMap(([id, json]) => {
      const entry = parseOrNull(json) as Recorded | null;
      return entry?.cover instanceof Object ? { ...entry, id } : [];
    });
  }

  /** For each of these, its request if that can be read, and why it last failed. */
  async details(ids: string[]): Promise<{ request: unknown; lastError: string | null }[]> {
    if (ids.length === 0) return [];
    const read = (hash: string) => this.keyspace.redis.hmget(`${this.#key}:${hash}`, ...ids);
    const [requests, errors] = await Promise.all([read("requests"), read("errors")]).catch(redisOutage);
    return ids.map((_, i) => ({ request: parseOrNull(requests[i]), lastError: errors[i] ?? null }));
  }
}

function parseOrNull(json: string | null | undefined): unknown {
  try {
    return JSON.parse(json ?? "null");
  } catch {
    return null;
  }
}
