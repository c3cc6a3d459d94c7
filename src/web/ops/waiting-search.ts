import { BOUNDS } from "../../platform/bounds.ts";
import { redisOutage } from "../../platform/redis.ts";
import type { Sources } from "./sources.ts";

// Undecided accepts have no index by reference, since every accept would pay for one. They are scanned instead, in
// steps that are short enough for Redis to serve accepts in between.

const RECORDS_PER_STEP = 1000;
const MAX_STEPS = 500;
const MAX_MS = 2000;

/** ARGV: a cursor, then texts. It gives the next cursor, and the quote ids of the records that hold one of the texts. */
const SCAN = `
  local cursor, fields = unpack(redis.call('HSCAN', KEYS[1], ARGV[1], 'COUNT', ${RECORDS_PER_STEP}))
  local ids = {}
  for i = 1, #fields, 2 do
    for n = 2, #ARGV do
      if string.find(fields[i + 1], ARGV[n], 1, true) then ids[#ids + 1] = fields[i] end
    end
  end
  return {cursor, ids}
`;

/** The quotes whose undecided accept has one of these references or request ids, and whether every record was looked at. */
export async function findWaiting({ keyspace: { redis, prefix }, inbox }: Sources, references: string[]) {
  const texts = references.map((reference) => JSON.stringify(reference));
  const deadline = performance.now() + MAX_MS;
  const candidates = new Set<string>();
  let cursor = "0";
  for (let step = 0; step < MAX_STEPS; step++) {
    const reply = await redis.eval(SCAN, 1, `${prefix}:pending`, cursor, ...texts).catch(redisOutage);
    const [next, ids] = reply as [string, string[]];
    for (const id of ids) candidates.add(id);
    cursor = next;
    if (cursor === "0" || candidates.size >= BOUNDS.batch || performance.now() > deadline) break;
  }
  // The text may be in another field, such as the metadata. Workers report the records that cannot be read.
  const intents = candidates.size > 0 ? await inbox.read([...candidates]) : [];
  const matches = intents.filter(({ attempts }) =>
    attempts.some(({ reference, rid }) => references.some((text) => text === reference || text === rid)),
  );
  return { quoteIds: matches.map(({ quoteId }) => quoteId), complete: cursor === "0" };
}

/** The quotes whose accept was last repeated in this request. The hash is small enough to read whole: see `REPEATS_KEPT`. */
export async function findRepeated({ keyspace: { redis, prefix } }: Sources, requestId: string): Promise<string[]> {
  const lastIds = await redis.hgetall(`${prefix}:repeats:ids`).catch(redisOutage);
  return Object.keys(lastIds).filter((quoteId) => lastIds[quoteId] === requestId);
}
