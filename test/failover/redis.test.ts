import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer } from "node:tls";
import { Redis } from "ioredis";
import { afterAll, expect, inject, test } from "vitest";
import { startRedis } from "../../src/dev/redis.ts";
import { startReceiver } from "../integration/webhooks/receiver.ts";
import { ok } from "../support/caller.ts";
import { outcomeOf } from "../support/helpers.ts";
import { AS_SHIPPED, deploy } from "../support/shared.ts";
import { startAddress } from "./support/address.ts";
import { expectNeverRewound, expectTrading, TEN_SECONDS } from "./support/expectations.ts";
import { NAME, SentinelGroup } from "./support/sentinels.ts";

const { redisUrl } = inject("shared");
const dir = mkdtempSync(join(tmpdir(), "firmquote-tls-"));
afterAll(() => rmSync(dir, { recursive: true, force: true }));

const certificate = { cert: join(dir, "cert.pem"), key: join(dir, "key.pem") };
const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"];
const files = ["-keyout", certificate.key, "-out", certificate.cert];
execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject, ...files], { stdio: "ignore" });

async function deployWith({ onTestFinished }, REDIS_URL) {
  const app = await deploy({ ...AS_SHIPPED, env: { REDIS_URL, NODE_EXTRA_CA_CERTS: certificate.cert } });
  onTestFinished(() => app.close());
  return { app, acme: await app.counterparty() };
}

/** Within 10 s of `failOver`, trading goes on, and a webhook's delivery shows that jobs are taken again. */
async function expectJobsAfter(t, { app, acme }, failOver) {
  const receiver = await startReceiver();
  t.onTestFinished(receiver.close);
  await ok(app.desk.post("/v1/webhooks", { url: receiver.url, types: ["quote.issued"], allowPrivate: true }));
  await app.trade(acme);
  await expect.poll(() => receiver.requests).toHaveLength(1);

  await failOver();
  const delivered = expect.poll(() => receiver.eventIds().size, TEN_SECONDS).toBeGreaterThan(1);
  await Promise.all([expectTrading(app, acme), delivered]);
  expectNeverRewound(app);
}

test("over TLS, Sentinels are followed from a silent primary, and through a planned switch", async (t) => {
  const group = await SentinelGroup.start({ certificate });
  t.onTestFinished(() => group.close());
  const { app, acme } = await deployWith(t, group.url);
  await expectJobsAfter(t, { app, acme }, async () => {
    group.primary.signal("SIGSTOP");
    await group.promoted();
  });

  await group.rejoin();
  await app.killWorkers();
  const quote = await app.quote(acme);
  await group.switchOver();
  expect((await acme.accept(quote, { wait: 0 })).status).toBe(202);
  await group.promoted();
  await expect.poll(() => app.startWorker()).toBeDefined();
  expect(await outcomeOf(acme.poll(quote, { wait: 30 }))).toBe("accepted");
  await expectTrading(app, acme);

  const refusal = (REDIS_URL, line) => expect(app.startWorker({ REDIS_URL })).rejects.toThrow(line);
  const oneSentinel = group.sentinels[0].url.replace("redis:", "rediss:");
  await refusal(oneSentinel, /: firmquote: REDIS_URL names a Sentinel.*redis\+sentinel:.*\/books\.\n$/);
  await refusal(group.url.replace(`/${NAME}`, "/other"), /: firmquote: Cannot reach Redis.*No such master.*\n$/);
  await refusal(group.url.replace(/\?.*/, ""), /: firmquote: Cannot reach Redis.*NOAUTH.*\n$/);
});

test("when a name is pointed at another Redis and the old host is silent, jobs go on", async (t) => {
  const [old, next] = await Promise.all(["old", "next"].map((name) => startRedis({ dir: join(dir, name) })));
  const address = await startAddress(old.url);
  t.onTestFinished(() => Promise.all([address.close(), old.destroy(), next.destroy()]));
  const admin = new Redis(next.url);
  await admin.config("SET", "requirepass", new URL(old.url).password).finally(() => admin.disconnect());

  await expectJobsAfter(t, await deployWith(t, address.url), () => {
    old.signal("SIGSTOP");
    address.pointAt(next);
  });
});

test("rediss:// works through a front that needs SNI, as the ACL user that the docs describe", async (t) => {
  const rule = /^ACL SETUSER firmquote (.*)$/m.exec(readFileSync("docs/deploy.md", "utf8"))[1];
  const admin = new Redis(redisUrl);
  t.onTestFinished(() => admin.disconnect());
  await admin.acl("SETUSER", "firmquote", ...rule.split(" "));

  const keys = { cert: readFileSync(certificate.cert), key: readFileSync(certificate.key) };
  const front = createServer(keys, (client) => {
    if (client.servername !== "localhost") return client.destroy();
    const upstream = connect(new URL(redisUrl).port, "127.0.0.1");
    for (const socket of [client, upstream]) socket.on("error", () => {});
    return client.pipe(upstream).pipe(client);
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  t.onTestFinished(() => front.close());

  const { app, acme } = await deployWith(t, `rediss://firmquote:PASSWORD@localhost:${front.address().port}`);
  await expectJobsAfter(t, { app, acme }, () => {});
  await ok(app.desk.post("/v1/quotes/cancel", { all: true }));
  expect(await admin.acl("LOG")).toEqual([]);
});
