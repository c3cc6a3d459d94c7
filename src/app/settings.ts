import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parse } from "dotenv";
import { z } from "zod";
import { messageOf, SetupError } from "../platform/errors.ts";
import { isRedisUrl } from "../platform/redis-url.ts";

export type Env = Record<string, string | undefined>;

/** The environment, over a `.env` file in the working directory. A blank value counts as not set. */
export function loadEnv(): Env {
  const text = readEnvFile(".env");
  refuseCutValues(text);
  const entries = [...Object.entries(parse(text)), ...Object.entries(process.env)];
  return Object.fromEntries(entries.map(([name, value]) => [name, value?.trim()]).filter(([, value]) => value));
}

/** A # with no space before it starts a comment for some readers of .env files, and not for others. */
function refuseCutValues(text: string): void {
  const [cut, whole] = [parse(text), parse(text.replace(/(?<=[^\s"'`])#/g, "\0"))];
  const name = Object.keys({ ...EdgeSettings.shape, ...WorkerSettings.shape, ...DataSettings.shape }).find(
    (name) => process.env[name] === undefined && cut[name] !== whole[name]?.replaceAll("\0", "#"),
  );
  if (!name) return;
  const mend = name.endsWith("_URL") ? "Write it as %23" : "Put the value in quotes";
  throw new SetupError(`${name} in .env holds a #, which cuts it short. ${mend}, or put a space before a comment.`);
}

function readEnvFile(path: string): string {
  if (!existsSync(path)) return "";
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new SetupError(`Cannot read ${path} (${messageOf(error)}). It must be a readable file, saved as UTF-8.`);
  }
  if (text.includes("\0")) throw new SetupError(`${path} holds NUL bytes, as UTF-16 does. Save it as UTF-8.`);
  return text;
}

/** `${NAME}`, `$(command)` or `$NAME`, as a shell would have replaced it. */
const UNEXPANDED = /\$\{\w[^}]*\}|\$\([a-z][\w -]*\)|(?<=^|[:/@,])\$[A-Z][A-Z\d_]+(?=$|[:/@,])/;

/** A /, ? or # in a password ends the host, and leaves the @ that should have come before it further on. */
const UNESCAPED_PASSWORD =
  /^[\w+]+:\/\/[^/?#]*(\/[^?]*@|\?[^=]*@|#)|^\w+:\/\/[^/?#@[]*:[^/?#@]*[^\d/?#@][^/?#@]*[/?].*@/;

/** How other drivers name a schema. With ours, the tables would quietly go into `public`. */
const IGNORED_SCHEMA = /[?&](schema|search_path|currentSchema)=(?!public(&|$))/;

/** Slips that a schema would let through, or would refuse for the wrong reason. */
function refuseSlips(name: string, value = ""): void {
  if (UNEXPANDED.test(value)) {
    throw new SetupError(`${name} holds a $ reference that nothing has expanded. Write the value itself there.`);
  }
  if ((name === "DATABASE_URL" || name === "REDIS_URL") && UNESCAPED_PASSWORD.test(value)) {
    throw new SetupError(`${name} has a /, ? or # in its password. Write them as %2F, %3F and %23.`);
  }
  const ignored = name === "DATABASE_URL" && IGNORED_SCHEMA.exec(value)?.[1];
  if (ignored) {
    throw new SetupError(
      `${name} has ${ignored}=, which Postgres ignores. Use options=-csearch_path=NAME for a schema.`,
    );
  }
}

/** Each setting's description completes "Set it to …". Values are never shown, since some are secrets. */
export function readSettings<Schema extends z.ZodObject>(env: Env, schema: Schema): z.output<Schema> {
  for (const name of Object.keys(schema.shape)) refuseSlips(name, env[name]);
  const result = schema.safeParse(env);
  if (result.success) return result.data;
  const name = String(result.error.issues[0]?.path[0]);
  const fault = env[name] === undefined ? "is not set" : "is not valid";
  throw new SetupError(`${name} ${fault}. Set it to ${schema.shape[name].description}, in the environment or .env.`);
}

const wholeNumber = (min: number, max: number) =>
  z.string().regex(/^\d+$/).transform(Number).pipe(z.int().min(min).max(max));

const httpUrl = z.url({ protocol: /^https?$/ });

export const DatabaseSettings = z.object({
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//)
    .describe("a URL such as postgres://user:password@localhost:5432/firmquote"),
});

export const DataSettings = z.object({
  FIRMQUOTE_DATA: z.string().default(".firmquote").describe("the path of a folder"),
});

export const LogSettings = z.object({
  LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["trace", "debug", "info", "warn", "error", "fatal", "silent"]))
    .default("info")
    .describe("trace, debug, info, warn, error, fatal or silent"),
});

/** What an edge and a worker both need. */
export const ServiceSettings = z.object({
  ...DatabaseSettings.shape,
  REDIS_URL: z
    .string()
    .refine(isRedisUrl)
    .describe(
      "a URL such as redis://:password@localhost:6379 or redis+sentinel://:password@host:26379,host:26379/NAME (percent-encode the password)",
    ),
  FIRMQUOTE_SECRET: z
    .string()
    .transform((secrets) => secrets.split(",").map((secret) => secret.trim()))
    .pipe(z.array(z.string().min(32)))
    .describe("32 characters or more (try `openssl rand -hex 32`), or to several such secrets with commas between"),
  HOST: z.string().default("127.0.0.1").describe("the address to listen on"),
  ...LogSettings.shape,
});

export const EdgeSettings = ServiceSettings.extend({
  PORT: wholeNumber(0, 65_535).default(8080).describe("a port number up to 65535"),
  PUBLIC_URL: httpUrl
    .regex(/^[^?#]*$/)
    .transform((url) => url.replace(/\/+$/, ""))
    .optional()
    .describe("the address at which people reach the edge, such as https://quotes.example.com"),
  FIRMQUOTE_DESK_NAME: z.string().max(200).default("the desk").describe("a name of up to 200 characters"),
  FIRMQUOTE_ALARM_URL: httpUrl.optional().describe("an http or https URL"),
  FIRMQUOTE_MAX_BACKLOG: wholeNumber(1, 1e9).default(200_000).describe("a whole number above zero, in digits only"),
});

export const WorkerSettings = ServiceSettings.extend({
  WORKER_PORT: wholeNumber(0, 65_535).optional().describe("a port number up to 65535"),
});

export type ServiceSettings = z.output<typeof ServiceSettings>;
export type EdgeSettings = z.output<typeof EdgeSettings>;
export type WorkerSettings = z.output<typeof WorkerSettings>;

/** Where a local deployment lives. */
export function dataFolder(env: Env): string {
  return resolve(readSettings(env, DataSettings).FIRMQUOTE_DATA);
}
