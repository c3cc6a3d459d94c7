import { ok } from "../../test/support/caller.ts";
import { median } from "../report.ts";
import { timed } from "../tenfold/measure.ts";

export const MANY = 100_000;
const ROUNDS_A_SECOND = 30;

const secretOf = ({ url }) => new URL(url).hash.slice(1);

/** One call of each kind that links could slow. `time` sends it, and gives its answer. */
async function round({ deployment: { desk, caller } }, [quote, other], time) {
  await time("an accept by a key", () => caller(other.key).accept(other));
  const link = await time("making a link to a quote", () => desk.post(`/v1/quotes/${quote.id}/link`));
  const terms = { price: "100", ttlSeconds: 3600 };
  const successor = await time("a replace", () => desk.post(`/v1/quotes/${quote.id}/replace`, terms));
  // Its first call has the edge read the changes, which it does at most every 50 ms.
  const holder = caller(secretOf(link));
  await ok(holder.get("/v1/page"));
  await time("a page's read", () => holder.get("/v1/page"));
  await time("an accept by a link", () => holder.accept(successor));
  const standing = await time("making a standing link", () => desk.post("/v1/links", { counterpartyId: "c0" }));
  await time("listing links", () => desk.get("/v1/links?counterpartyId=c0&standing=true&limit=1"));
  await time("revoking a link", () => desk.delete(`/v1/links/${standing.id}`));
  const key = await ok(desk.post("/v1/keys", { role: "desk" }));
  await time("revoking a key", () => desk.delete(`/v1/keys/${key.id}?cascade=true`));
}

/** Half are standing links, and half to quotes, for 1,000 other counterparties. They are written straight to the tables. */
async function addLinks({ deployment, owner }) {
  const first = await ok(deployment.desk.post("/v1/links", { counterpartyId: (await owner(1)).id }));
  await deployment.sql(
    `with made as (
      insert into links (id, hash, secret, counterparty_id, quote_id, created_by, created_at)
      select gen_random_uuid(), encode(sha256(n::text::bytea), 'hex'), secret, 'other-' || n % 1000,
        case when n % 2 = 0 then gen_random_uuid() end, created_by, created_at
      from links, generate_series(2, $2) n where id = $1 returning id, quote_id
    )
    insert into link_reach select quote_id, id, quote_id, 0 from made where quote_id is not null`,
    first.id,
    MANY,
  );
  await deployment.sql("vacuum analyze links, link_reach");
}

/** The same calls on a deployment with no other links, and on one with many. They take turns. */
export async function amongMany(contenders, { seconds, record }) {
  await addLinks(contenders[1]);
  await Promise.all(contenders.map((contender) => contender.restart()));
  const rounds = Math.ceil(seconds * ROUNDS_A_SECOND);
  const quotes = await Promise.all(contenders.map((contender) => contender.issue(2 * rounds, 1)));
  const times = [{}, {}];
  for (let n = 0; n < rounds; n++) {
    for (const [i, contender] of contenders.entries()) {
      await round(contender, quotes[i].splice(0, 2), async (name, send) => {
        let answer;
        const ms = await timed(async () => (answer = await ok(send())));
        if (answer.status === "rejected") throw new Error(`${name} was rejected as ${answer.reason}.`);
        times[i][name] = [...(times[i][name] ?? []), ms];
        return answer;
      });
    }
  }
  // The first third warms up.
  const p50 = (all) => median(all.slice(rounds / 3));
  for (const [name, all] of Object.entries(times[1])) {
    record(`among ${MANY} links: ${name}`, { p50: p50(all), quietMs: p50(times[0][name]) });
  }
}
