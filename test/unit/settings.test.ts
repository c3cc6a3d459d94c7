import { expect, test } from "vitest";
import { EdgeSettings, readSettings } from "../../src/app/settings.ts";

const GOOD = {
  DATABASE_URL: "postgres://localhost/books",
  REDIS_URL: "redis://localhost",
  FIRMQUOTE_SECRET: "s".repeat(32),
};

test.for([
  ["DATABASE_URL", undefined, /^DATABASE_URL is not set\. Set it to a URL such as postgres:/],
  ["DATABASE_URL", "localhost:5432", /^DATABASE_URL is not valid/],
  ["REDIS_URL", "http://localhost", /^REDIS_URL is not valid\. Set it to a URL such as redis:/],
  ["REDIS_URL", "redis://:pa%ss@localhost", /^REDIS_URL is not valid.*percent-encode/],
  ["FIRMQUOTE_SECRET", `${"s".repeat(32)},short`, /^FIRMQUOTE_SECRET is not valid\. Set it to 32 characters/],
  ["DATABASE_URL", "postgres://desk:ab/cd==@localhost/books", /^DATABASE_URL has a \/, \? or # in its password/],
  ["DATABASE_URL", "postgres://desk:12#34@localhost/books", /^DATABASE_URL has a .* in its password/],
  ["DATABASE_URL", "postgres://desk:a?b=c@localhost/books", /^DATABASE_URL has a .* in its password/],
  ["REDIS_URL", "redis://:12/34@localhost", /^REDIS_URL has a .* in its password/],
  ["DATABASE_URL", "postgres://desk:$PASSWORD@localhost/books", /^DATABASE_URL holds a \$ reference/],
  ["FIRMQUOTE_SECRET", `\${THE_SECRET_OF_THE_DESK_IN_PRODUCTION}`, /^FIRMQUOTE_SECRET holds a \$ reference/],
  ["FIRMQUOTE_SECRET", "$(openssl rand -hex 32)-and-some-more", /^FIRMQUOTE_SECRET holds a \$ reference/],
  ["DATABASE_URL", "postgres://localhost/books?schema=desk", /^DATABASE_URL has schema=.*options=-csearch_path/],
  ["PORT", "80a", /^PORT is not valid/],
  ["FIRMQUOTE_MAX_BACKLOG", "200,000", /^FIRMQUOTE_MAX_BACKLOG is not valid/],
  ["PUBLIC_URL", "quotes.example.com", /^PUBLIC_URL is not valid/],
  ["LOG_LEVEL", "loud", /^LOG_LEVEL is not valid\. Set it to trace/],
])("%s=%s is refused with what to do", ([name, value, message]) => {
  expect(() => readSettings({ ...GOOD, [name]: value }, EdgeSettings)).toThrow(message);
});

test.each([
  "postgres://desk:a%2Fb$c@localhost:5432/books?sslmode=disable",
  "postgres://localhost:5432/books?user=desk@example&password=a/b",
  "postgres://desk@/books?host=/var/run/postgresql",
  "postgres://desk:pass@[::1]:5432/books",
])("DATABASE_URL=%s is taken as it is", (DATABASE_URL) => {
  expect(readSettings({ ...GOOD, DATABASE_URL }, EdgeSettings)).toMatchObject({ DATABASE_URL });
});
