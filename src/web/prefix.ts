import type { Api } from "../api/http/api.ts";

/**
 * A proxy takes the path of PUBLIC_URL off each request, and this puts it back on each `Location` that starts at the
 * root. Call it before any route is declared. Pages need no help: their links are relative.
 */
export function prefixLocations({ app }: Api, publicUrl: string | undefined): void {
  const prefix = publicUrl && new URL(publicUrl).pathname.replace(/\/$/, "");
  if (!prefix) return;
  app.use(async (c, next) => {
    await next();
    const location = c.res.status === 200 ? null : c.res.headers.get("location");
    if (location?.startsWith("/")) c.res.headers.set("location", prefix + location);
  });
}
