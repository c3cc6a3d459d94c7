// Reads as open pages do. It is a process of its own, so that its work does not delay the calls that are timed.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { Client } from "undici";

process.on("disconnect", () => process.exit());
const [{ origin, secrets, pollMs }] = await once(process, "message");
/** For each price that a page saw move, how long after its tick was made. */
const delays = [];
let unread = secrets.length;

async function keepOpen(secret, i) {
  const client = new Client(origin, { keepAliveTimeout: 4 * pollMs });
  const headers = { authorization: `Bearer ${secret}`, "accept-encoding": "gzip" };
  const seen = new Map();
  await sleep((pollMs * i) / secrets.length);
  while (true) {
    const nextPoll = sleep(pollMs);
    const answer = await client.request({ method: "GET", path: "/v1/page", headers }).catch(() => undefined);
    const bytes = answer && Buffer.from(await answer.body.arrayBuffer());
    // As a page does, it tries again. That shows in its delay.
    if (!answer || answer.statusCode === 503) {
      await sleep(1000);
      continue;
    }
    if (answer.statusCode !== 200) throw new Error(`A page got ${answer.statusCode}: ${bytes}`);
    const { offers } = JSON.parse(answer.headers["content-encoding"] ? gunzipSync(bytes) : bytes);
    if (seen.size === 0 && --unread === 0) process.send("open");
    for (const { instrument, asOf } of offers) {
      if ((seen.get(instrument) ?? asOf) !== asOf) delays.push(Date.now() - Date.parse(asOf));
      seen.set(instrument, asOf);
    }
    await nextPoll;
  }
}

secrets.forEach(keepOpen);
const [expected] = await once(process, "message");
for (const deadline = Date.now() + 6 * pollMs; delays.length < expected && Date.now() < deadline; ) await sleep(100);
process.send(delays);
