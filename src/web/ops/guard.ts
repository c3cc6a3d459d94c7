import { basicAuth } from "hono/basic-auth";
import { csrf } from "hono/csrf";
import { secureHeaders } from "hono/secure-headers";
import type { Api } from "../../api/http/api.ts";
import { Refusal } from "../../platform/refusal.ts";

/** Puts everything under /ops behind an ops key, given as the password of HTTP Basic. */
export function guardOps({ app, callers }: Api, { publicUrl }: { publicUrl(): string }): void {
  app.use(
    "/ops/*",
    secureHeaders({
      // Whether the whole host insists on https is for its owner to say.
      strictTransportSecurity: false,
      // With no referrer at all, a browser would hide the Origin that the next check reads.
      referrerPolicy: "same-origin",
      contentSecurityPolicy: {
        defaultSrc: ["'self'"],
        styleSrc: ["'self'", "'unsafe-inline'"],
        imgSrc: ["'self'", "data:"],
        formAction: ["'self'"],
        frameAncestors: ["'none'"],
      },
    }),
    // A browser sends Basic credentials by itself, whichever site asks it to.
    csrf({ origin: (origin, c) => [publicUrl(), c.req.url].some((url) => origin === new URL(url).origin) }),
    basicAuth({
      realm: "firmquote ops",
      verifyUser: (_, password) => callers.find(password.trim()).then(({ role }) => role === "ops", wrongPassword),
      invalidUserMessage: "Sign in with any user name, and an ops key as the password.",
    }),
  );
}

/** An outage must not pass for a wrong password. */
function wrongPassword(error: unknown): false {
  if (error instanceof Refusal) return false;
  throw error;
}
