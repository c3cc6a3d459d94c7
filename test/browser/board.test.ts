import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, expect, test } from "vitest";
import { deploy } from "../support/shared.ts";
import { launchChromium } from "./chromium.ts";

const [deployment, browser] = await Promise.all([deploy({ workers: 0 }), launchChromium()]);
afterAll(() => Promise.all([browser.close(), deployment.close()]));

const signIn = (password) => browser.newContext({ httpCredentials: { username: "anyone", password } });
const waitingJobs = async () => deployment.redis.llen(`${await deployment.prefix()}:accepts:wait`);

const signedIn = await signIn(deployment.ops.secret);
const acme = await deployment.counterparty({ id: "acme" });
const quote = await deployment.quote(acme);
await acme.accept(quote, { wait: 0 });

test("shows a job with its quote and counterparty, and asks no other host for anything", async () => {
  const page = await signedIn.newPage();
  const [origins, complaints] = [new Set(), []];
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));

  await page.goto(`${deployment.url}/ops/queues/`);
  await page.getByRole("link", { name: "accepts" }).first().waitFor();
  await page.goto(`${deployment.url}/ops/queues/queue/accepts?status=waiting`);
  await expect.poll(() => page.innerText("body")).toContain(quote.id);

  const shown = await page.innerText("body");
  expect(shown).toContain("1 from acme");
  expect(shown).not.toContain(quote.token);
  expect([...origins]).toEqual([deployment.url]);
  expect(complaints).toEqual([]);
  await page.close();
});

test("refuses a visitor with no key, or with a key that is not for ops", async () => {
  for (const path of ["/ops", "/ops/queues", "/ops/queues/api/queues", "/ops/queues/static/images/logo.svg"]) {
    expect((await fetch(deployment.url + path)).status, path).toBe(401);
  }
  for (const password of ["guess", deployment.desk.secret, acme.secret]) {
    const context = await signIn(password);
    const response = await (await context.newPage()).goto(`${deployment.url}/ops/queues`);
    expect(response.status()).toBe(401);
    await context.close();
  }
});

test("refuses a POST from another site in a browser that is signed in, and takes its own", async () => {
  const action = `${deployment.url}/ops/queues/api/queues/accepts/add`;
  // As text/plain, this field is a JSON body.
  const form = `<form method="post" enctype="text/plain" action="${action}">
    <input name='{"data":{},"options":{},"name":"forged' value='"}'><button>Send</button></form>`;
  const otherSite = createServer((_, response) => response.setHeader("content-type", "text/html").end(form));
  await once(otherSite.listen(0, "127.0.0.1"), "listening");
  const page = await signedIn.newPage();
  async function submit() {
    const [response] = await Promise.all([page.waitForResponse(action), page.getByText("Send").click()]);
    await page.waitForURL(action);
    return response.status();
  }

  await page.goto(`http://localhost:${otherSite.address().port}`);
  expect(await submit()).toBe(403);
  expect(await waitingJobs()).toBe(1);

  await page.goto(`${deployment.url}/ops/queues`);
  await page.setContent(form);
  expect(await submit()).toBe(200);
  expect(await waitingJobs()).toBe(2);
  otherSite.close();
});
