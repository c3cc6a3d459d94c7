import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { isPublicAddress, privateReason } from "../../src/delivery/webhooks/address.ts";
import { backoffSeconds, retryAfterSeconds } from "../../src/delivery/webhooks/policy.ts";
import { newSecret, signatureHeaders } from "../../src/delivery/webhooks/signature.ts";
import { NewWebhookRequest } from "../../src/delivery/webhooks/webhook.ts";

// Nothing here opens a socket.

describe("addresses", () => {
  test.each([
    ["this host", ["0.0.0.0", "0.1.2.3", "127.0.0.1", "127.255.255.254", "::", "::1"]],
    ["private networks", ["10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1", "fc00::1", "fd12::1", "fec0::1"]],
    ["link-local", ["169.254.0.1", "169.254.255.254", "fe80::1", "fe80::1%eth0"]],
    ["carrier NAT", ["100.64.0.1", "100.127.255.254"]],
    ["multicast and reserved", ["224.0.0.1", "240.0.0.1", "255.255.255.255", "198.18.0.1", "ff02::1", "2001:db8::1"]],
    ["IPv4 inside IPv6", ["::ffff:127.0.0.1", "::ffff:a00:1", "::7f00:1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1"]],
  ])("%s is not public", (_, addresses) => {
    expect(addresses.filter(isPublicAddress)).toEqual([]);
  });

  test("the neighbours of private ranges are public", () => {
    const addresses = ["9.255.255.255", "11.0.0.0", "172.15.255.255", "172.32.0.0", "100.128.0.0", "2a00::1"];
    expect(addresses.filter(isPublicAddress)).toEqual(addresses);
  });

  test.each(["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1.", "①②⑦.0.0.1", "[::ffff:10.0.0.1]"])(
    "the spelling %s hides nothing",
    (host) => expect(privateReason(new URL(`https://${host}/`))).toBe("is not a public address"),
  );

  test("a public name needs https, and nothing more", () => {
    expect(NewWebhookRequest.parse({ url: " HTTPS://Books.example " }).url).toBe("https://books.example/");
    expect(NewWebhookRequest.safeParse({ url: "http://books.example" }).error.message).toContain("is not https");
  });
});

test("the back-off starts at 5 s, grows to an hour, and adds up to a fifth", () => {
  expect([1, 2, 3, 4, 5, 6, 500].map((n) => backoffSeconds(n, 0))).toEqual([5, 30, 120, 600, 1800, 3600, 3600]);
  expect(backoffSeconds(1, 1)).toBe(6);
});

test.each([
  ["120", 120],
  ["Tue, 01 Jan 2030 00:01:00 GMT", 60],
  ["Mon, 31 Dec 2029 00:00:00 GMT", 0],
  ["9".repeat(30), 86_400],
  ["-5", 0],
  ["soon", 0],
  ["", 0],
])("Retry-After: %j is %i s", (header, seconds) => {
  expect(retryAfterSeconds(header, Date.parse("2030-01-01T00:00:00Z"))).toBe(seconds);
});

test("a signature is the HMAC that Standard Webhooks describes", () => {
  const secret = newSecret();
  const mac = createHmac("sha256", Buffer.from(secret.slice(6), "base64")).update('id-1.1893456000.{"é":1}');
  expect(signatureHeaders(secret, "id-1", '{"é":1}', new Date("2030-01-01T00:00:00.900Z"))).toEqual({
    "webhook-id": "id-1",
    "webhook-timestamp": "1893456000",
    "webhook-signature": `v1,${mac.digest("base64")}`,
  });
});
