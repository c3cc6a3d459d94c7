import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

/** All IPv6 addresses that are routed on the internet. Outside it lie forms that embed an IPv4 address. */
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

export function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6));
}

/** Why a URL needs `allowPrivate`, as far as the URL alone shows. What a name resolves to is checked on connecting. */
export function privateReason({ protocol, hostname }: URL): string | null {
  if (protocol !== "https:") return "is not https";
  const host = hostname.replace(/^\[|\]$/g, "");
  return isIP(host) && !isPublicAddress(host) ? "is not a public address" : null;
}
