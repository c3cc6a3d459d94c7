import { randomUUID } from "node:crypto";

// The id that an edge gives a request is its second and then 48 random bits, in hex. It is short because every accept
// carries one through both stores, and it holds its time so that finding the accept needs no index.

const MADE_HERE = /^[0-9a-f]{20}$/;

/** Visible ASCII, less what would need escaping in JSON or HTML, and the comma that joins two headers. */
const SANE = /^[\w!#$%()*+./:;=?@[\]^{|}~-]{1,128}$/;
/** A key, a token, a link, or the secret of a webhook or a relay. */
const SECRET = /fq[ktl]_|fql[a-z0-9]{20}|whsec_/i;

export const newRequestId = () => Math.floor(Date.now() / 1000).toString(16) + randomUUID().slice(-12);

/** Whether a caller's own id is fit to be sent back, logged and stored. */
export const isSaneRequestId = (id: string) => SANE.test(id) && !SECRET.test(id);

/** When an id was made, in milliseconds since the epoch, if it has the form of an edge's own. */
export const timeOfRequestId = (id: string) =>
  MADE_HERE.test(id) ? 1000 * Number.parseInt(id.slice(0, 8), 16) : undefined;
