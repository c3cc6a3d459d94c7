// A fault takes the rig and its own stream of choices. It resolves once it has undone what it did, with a note for the
// log, or with null if it found nothing to hit.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** How long a fault that needs a certain moment waits for it. */
const AMBUSH_MS = 2000;

/** Mostly a blink. Now and then it outlasts a job's lock, the Redis time-outs and an idle transaction's 4 s. */
async function hold(random, longShare = 0.1) {
  const ms = random.chance(longShare) ? random.between(4200, 5500) : random.between(100, 900);
  await sleep(ms);
  return `for ${ms} ms`;
}

function processFaults(role) {
  const restart = (end) => async (rig, random) => {
    const slot = random.pick(rig[`${role}s`]);
    await slot[end]();
    await slot.start();
    return slot.name;
  };
  return {
    [`kill ${role}`]: restart("kill"),
    [`restart ${role}`]: restart("stop"),
    async [`freeze ${role}`](rig, random) {
      const { name, running } = random.pick(rig[`${role}s`]);
      if (!running) return null;
      running.signal("SIGSTOP");
      return `${name} ${await hold(random, 0.35).finally(() => running.signal("SIGCONT"))}`;
    },
  };
}

function storeFaults(store) {
  const restart = (end) => async (rig) => {
    await rig.stores[store][end]();
    await rig.stores[store].start();
    return "";
  };
  /** It hits every process, or just one, which the others then have to work around. */
  const onLinks = (spoil) => async (rig, random) => {
    const slots = random.chance(0.5) ? rig.slots : [random.pick(rig.slots)];
    for (const { links } of slots) spoil(links[store], random);
    const held = await hold(random, slots.length === 1 ? 0.3 : 0.05);
    for (const { links } of slots) links[store].heal();
    return `${slots.map(({ name }) => name).join(", ")} ${held}`;
  };
  return {
    [`kill ${store}`]: restart("kill"),
    [`restart ${store}`]: restart("stop"),
    async [`freeze ${store}`](rig, random) {
      rig.stores[store].signal("SIGSTOP");
      return hold(random).finally(() => rig.stores[store].signal("SIGCONT"));
    },
    [`cut links to ${store}`]: onLinks((link) => link.cut()),
    [`freeze links to ${store}`]: onLinks((link) => link.freeze()),
    [`slow links to ${store}`]: onLinks((link, random) => link.delay(random.between(10, 80))),
  };
}

function noteLoss({ history }, quoteIds) {
  history.emptyings.push({ at: Date.now(), lost: new Set(quoteIds) });
  return `with ${quoteIds.length} accepts in it`;
}

const emptyings = {
  async "flush redis"(rig) {
    const [[, lost]] = await rig.deployment.redis.multi().hkeys(rig.pendingKey).flushall().exec();
    return noteLoss(rig, lost);
  },
  async "replace redis with an empty one"(rig) {
    const { redis, redisDir } = rig.stores;
    // Cut off first, so that no accept is acknowledged after the list is taken.
    for (const { links } of rig.slots) links.redis.cut();
    const note = noteLoss(rig, await rig.deployment.redis.hkeys(rig.pendingKey));
    await redis.kill();
    await rm(join(redisDir, "appendonlydir"), { recursive: true });
    await redis.start();
    for (const { links } of rig.slots) links.redis.heal();
    return note;
  },
};

/**
 * Waits for a last write, which holds `mark`. If its connection ends on the way in, the commit fails. If it ends at the
 * next COMMIT on the way out, which is as a rule that write's own, the commit has succeeded and the process cannot know.
 */
const atCommit = (role, mark, way) => async (rig) => {
  const slots = rig[`${role}s`];
  const disarm = () => {
    for (const { links } of slots) links.postgres.inspect = undefined;
  };
  const hit = new Promise((resolve) => {
    for (const { name, links } of slots) {
      let written = false;
      links.postgres.inspect = (bytes, direction) => {
        written ||= direction === "request" && bytes.includes(mark);
        if (!written || direction !== way) return undefined;
        if (way === "response" && !bytes.includes("COMMIT\0")) return undefined;
        disarm();
        resolve(name);
        return "drop";
      };
    }
  });
  return Promise.race([hit, sleep(AMBUSH_MS, null)]).finally(disarm);
};

const commitFaults = {
  "fail the commit of accepts": atCommit("worker", '"decidedAt"', "request"),
  "lose the reply to a commit of accepts": atCommit("worker", '"decidedAt"', "response"),
  "fail the commit of a change": atCommit("edge", "update idempotency_keys", "request"),
  "lose the reply to a commit of a change": atCommit("edge", "update idempotency_keys", "response"),
};

/** Does something to each job that lets it, and gives those. Workers and other faults take jobs away meanwhile. */
async function eachJob(jobs, act) {
  const results = await Promise.allSettled(jobs.map(async (job) => act(job)));
  return jobs.filter((_, i) => results[i].status === "fulfilled");
}

/** What ops can do in Bull Board. */
const jobFaults = {
  async "delete jobs"({ queue, deployment, pendingKey }) {
    // Workers take a job at once, so there is none to delete unless the queue is paused.
    await queue.pause();
    await sleep(200);
    const deleted = await eachJob(await queue.getWaiting(0, 50), (job) => job.remove());
    const pending = new Set(await deployment.redis.hkeys(pendingKey));
    await queue.resume();
    const orphans = deleted.flatMap((job) => job.data.accepts ?? []).filter(({ quoteId }) => pending.has(quoteId));
    return orphans.length > 0 ? `${deleted.length} jobs with ${orphans.length} undecided accepts` : null;
  },
  async "retry jobs"({ queue }) {
    const retried = await eachJob(await queue.getCompleted(0, 30), (job) => job.retry("completed"));
    return retried.length > 0 ? `${retried.length} jobs` : null;
  },
  async "add a job that nobody sent"({ queue, history }) {
    const unsent = [...history.quotes].filter(([, { firstSentAt }]) => firstSentAt === null).slice(-200);
    if (unsent.length === 0) return null;
    const accepts = unsent.map(([quoteId, { terms }]) => ({ quoteId, counterpartyId: terms.counterpartyId }));
    await queue.add("added by hand", { accepts });
    return `for ${accepts.length} quotes`;
  },
};

/**
 * Each lane has one fault at a time, with a rest of about `restMs` after it; the lanes overlap freely. The `early`
 * faults stop before the run does: emptying Redis would excuse the accepts that a deleted job had stranded.
 */
export const LANES = {
  edges: { restMs: 3500, faults: processFaults("edge") },
  workers: { restMs: 3000, faults: processFaults("worker") },
  postgres: { restMs: 4000, faults: storeFaults("postgres") },
  redis: { restMs: 2500, faults: storeFaults("redis"), early: emptyings },
  commits: { restMs: 2000, faults: commitFaults },
  jobs: { restMs: 2500, faults: jobFaults },
};
