import { randomUUID } from "node:crypto";
import { Webhook } from "svix";
import { ok } from "../../support/caller.ts";

export const envelope = ({ token }, type = "quote.accepted", data = {}) => ({ type, data: { token, ...data } });

/** Headers as Svix makes them, with a new message id each time. */
export function signed(secret, body, { brand = "svix", at = new Date() } = {}) {
  const id = `msg_${randomUUID()}`;
  return {
    [`${brand}-id`]: id,
    [`${brand}-timestamp`]: String(Math.floor(at.getTime() / 1000)),
    [`${brand}-signature`]: new Webhook(secret).sign(id, at, body),
  };
}

/** A new counterparty with a relay. `deliver` signs with the relay's first secret, unless it is given other `headers`. */
export async function newRelay(deployment, fields = {}) {
  const owner = await deployment.counterparty();
  const relay = await ok(deployment.desk.post("/v1/relays", { counterpartyId: owner.id, ...fields }));
  const path = `/v1/relays/${relay.id}`;

  function deliver(payload, { headers = (body) => signed(relay.secret, body), edge } = {}) {
    const body = typeof payload === "string" ? payload : JSON.stringify(payload);
    return deployment.caller(null).post(`${path}/accepts`, body, { headers: headers(body), key: null, edge });
  }

  /** As a relay would, it sends again after a 503, which a busy machine can cause. */
  async function deliverUntilAnswered(payload, options) {
    const answer = await deliver(payload, options);
    return answer.status === 503 ? deliverUntilAnswered(payload, options) : answer;
  }

  return { ...relay, owner, path, deliverOnce: deliver, deliver: deliverUntilAnswered };
}
