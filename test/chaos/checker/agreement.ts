import { createPublicKey, verify } from "node:crypto";
import { ANSWERS, differences, indexBy, tradesInFeed } from "./rows.ts";

const sizeOf = ({ quantity, price }) => `${quantity} at ${price}`;

/** Replays each trade's events. `bound` is the size to which its counterparty last agreed. */
export function* agreementHolds(history, books) {
  const asked = new Set(history.answers.map(({ id, version, action }) => `${action} ${id} ${version}`));
  const [states, shown] = [new Map(), new Set()];
  for (const { type, data } of history.readers[0].events.filter(({ type }) => type.startsWith("trade."))) {
    const { id, version, via, status } = data;
    const [size, was, answer] = [sizeOf(data), states.get(id), ANSWERS[type]];
    let agreement = was?.agreement;
    if (answer) agreement = answer === "affirm" ? "agreed" : "disputed";
    else if (!was) agreement = via === "desk" ? "unconfirmed" : "agreed";
    else if (status === "cancelled") agreement = "unconfirmed";
    else if (size !== was.size) agreement = size === was.bound ? "agreed" : "unconfirmed";

    if (answer && !asked.has(`${answer} ${id} ${version}`)) yield `nobody sent the ${answer} of trade ${id}`;
    if (answer && ["agreed", agreement].includes(was?.agreement))
      yield `trade ${id} got a ${type} while ${was.agreement}`;
    if (type === "trade.settled" && agreement === "disputed") yield `trade ${id} was settled while disputed`;
    if (data.agreement !== agreement) yield `${type} shows trade ${id} as ${data.agreement}, not ${agreement}`;
    states.set(id, { size, agreement, bound: agreement === "agreed" ? size : was?.bound });
    shown.add(`${id} ${version} ${agreement}`);
  }

  for (const { id, version, agreement } of history.answers) {
    if (agreement && !shown.has(`${id} ${version} ${agreement}`))
      yield `trade ${id} was shown as ${agreement}, and that is lost`;
  }
  for (const { id, agreement } of books.trades) {
    const due = states.get(id)?.agreement;
    if (agreement !== due) yield `trade ${id} is ${agreement} in the books, but ${due} by the feed`;
  }
}

const decoded = (part) => JSON.parse(Buffer.from(part, "base64url"));

export function* receiptsHold(history, books) {
  const keys = indexBy(books.receiptKeys, "kid");
  const versions = new Map(tradesInFeed(history).map((trade) => [`${trade.id} ${trade.version}`, trade]));
  for (const receipt of history.receipts) {
    const [header, payload, signature] = receipt.split(".");
    const { id, version, status, quantity, price } = decoded(payload).trade;
    const jwk = keys.get(decoded(header).kid);
    const key = jwk && createPublicKey({ key: jwk, format: "jwk" });
    if (!key || !verify(null, Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, "base64url"))) {
      yield `no published key signed a receipt of trade ${id}`;
    }
    const wrong = differences({ status, quantity, price }, versions.get(`${id} ${version}`) ?? {});
    if (wrong) yield `against its receipt, version ${version} of trade ${id} has ${wrong}`;
  }
}
