import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../random.ts";
import { allEnded } from "../slot.ts";
import { FAILOVERS } from "./failovers.ts";
import { PROBER, untilTrading } from "./resumption.ts";

/** Trading must go on within this time of a promotion. */
const RESUME_MS = 10_000;
/** A key stops working within this time of its revocation. */
const REVOKE_MS = 5000;

/** Fails one store over at a time, `count` times, dealing the kinds like cards. It notes in `resumeMs` how long each took. */
export async function failOver({ rig, seed, faults, resumeMs }, load, count) {
  const random = new Random(seed, "failovers");
  load.partners.set(PROBER, await load.desk.onboard(random, PROBER));
  const [kinds, keyChecks] = [[], []];
  while (kinds.length < count) kinds.push(...random.shuffled(Object.keys(FAILOVERS)));

  for (const kind of kinds.slice(0, count)) {
    const [early, late] = [await newKey(load, random), await newKey(load, random)];
    await sleep(random.between(500, 1500));
    await revoke(load, random, early);
    const began = new Date();
    const { promoted, mend } = await FAILOVERS[kind](rig);
    keyChecks.push(expectRevoked(rig, load, random.fork(), early, late));

    const ms = (await untilTrading(rig, load, random.fork())) - promoted;
    if (ms > RESUME_MS)
      rig.history.incident("trading goes on within 10 s", `${kind}: ${ms} ms after ${promoted.toISOString()}`);
    faults[kind] = (faults[kind] ?? 0) + 1;
    resumeMs.push({ kind, ms });
    appendFileSync(
      join(rig.logDir, "faults.log"),
      `${began.toISOString()} to ${promoted.toISOString()} ${kind}, ${ms} ms\n`,
    );
    await mend();
  }
  await allEnded(keyChecks);
  for (const { name, running } of rig.edges) {
    if (running?.output.includes("books_rewound"))
      rig.history.incident("no false alarm", `${name} raised books_rewound`);
  }
}

/** A repeat does not show the secret, so a key whose first answer was lost is of no use. */
async function newKey(load, random) {
  const { body } = await load.desk.change(random, "/v1/keys", { role: "desk" }, [201]);
  return body.secret ? body : newKey(load, random);
}

const revoke = ({ desk }, random, { id }) => desk.change(random, `/v1/keys/${id}`, undefined, [200], "DELETE");

/** One key was revoked on the old primary, and the other is now revoked on the new. Every edge must refuse both. */
async function expectRevoked({ edges, deployment }, load, random, early, late) {
  await revoke(load, random, late);
  await sleep(REVOKE_MS);
  const send = (slot, { secret }) =>
    load.wire.insist(random, {
      caller: deployment.caller(secret),
      slot,
      method: "GET",
      path: "/v1/quotes",
      expect: [401],
    });
  await Promise.all(edges.flatMap((slot) => [send(slot, early), send(slot, late)]));
}
