"""A partner's integration on Python's standard library (3.9 or later). Try it under faults:

    npx firmquote sandbox -- python3 partner.py

To make it yours, replace the two calls to /sandbox/ with your own source of decisions and your own webhook.
"""

import base64
import hmac
import json
import os
import random
import sqlite3
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta, timezone
from email.message import Message
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Iterator, Optional
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

Json = dict[str, Any]

URL, KEY = os.environ["FIRMQUOTE_URL"], os.environ["FIRMQUOTE_KEY"]
FOLDER = os.environ.get("FIRMQUOTE_STATE", "state")
TABLES = [
    "decisions (reference text primary key, path text, body text, done integer default 0, refusal text)",
    "trades (id text primary key, version integer, updated_at text, trade text)",
    "receipts (id text, version integer, receipt text, primary key (id, version))",
    "notes (name text primary key, value text)",
]


class Refused(Exception):
    """A final no, which a repeat would only get again."""


def sql(statement: str, *values: object) -> list[Any]:
    """Each statement is on the disk when this returns, from whichever thread."""
    with closing(sqlite3.connect(os.path.join(FOLDER, "book.db"), timeout=30)) as db, db:
        return db.execute(statement, values).fetchall()


def call(method: str, path: str, body: Optional[Json] = None, key: Optional[str] = None) -> Json:
    """Sends the same request until firmquote's own answer is final."""
    headers = {"Authorization": f"Bearer {KEY}", "Prefer": "wait=1", **({"Idempotency-Key": key} if key else {})}
    request = Request(URL + path, json.dumps(body).encode() if body else None, headers, method=method)
    while True:
        pause = 0
        try:
            with urlopen(request, timeout=3) as response:
                # A 202 is not an outcome yet, and an answer with no such header is a proxy's.
                if response.status != 202 and "firmquote-api" in response.headers:
                    return json.load(response)
        except HTTPError as error:
            if "firmquote-api" in error.headers:
                if error.code in (401, 403):
                    raise  # An earlier attempt may have traded, so start again with a key that works.
                if error.code < 500 and error.code != 429:
                    raise Refused(f"{method} {path} was refused: {error.read().decode()}") from None
                pause = int(error.headers.get("Retry-After", 0))
        except (OSError, HTTPException, ValueError):
            pass  # No answer, or half of one: the call may have taken effect.
        time.sleep(pause + random.uniform(0.1, 0.5))


def every(path: str, **query: str) -> Iterator[Json]:
    while True:
        page = call("GET", f"{path}?{urlencode(query)}")
        yield from page["data"]
        if not page["next"]:
            return
        query["after"] = page["next"]


def keep(trade: Json) -> None:
    """News of a trade comes by several routes and in any order. The higher version wins, then the later update."""
    sql(
        "insert into trades values (?, ?, ?, ?) on conflict (id) do update"
        " set version = excluded.version, updated_at = excluded.updated_at, trade = excluded.trade"
        " where (excluded.version, excluded.updated_at) > (version, updated_at)",
        trade["id"], trade["version"], trade["updatedAt"], json.dumps(trade),
    )


def fetch_receipts() -> None:
    """Only a copy from before proves what was agreed, so none is overwritten, and each has the keys that check it."""
    kept = "(select count(*) from receipts where id = trades.id)"
    for trade_id, last_kept, latest in sql(f"select id, {kept}, version from trades where {kept} < version"):
        for version in range(last_kept + 1, latest + 1):
            receipt = call("GET", f"/v1/trades/{trade_id}/receipt?version={version}") | call("GET", "/v1/receipt-keys")
            sql("insert into receipts values (?, ?, ?)", trade_id, version, json.dumps(receipt))


def reconcile() -> None:
    """A change shows only once it is committed, so each look goes back a little further than the last."""
    next_time = datetime.now(timezone.utc) - timedelta(minutes=5)
    [(since,)] = sql("select value from notes where name = 'reconciled'") or [("1970-01-01T00:00Z",)]
    for trade in every("/v1/trades", updatedFrom=since):
        keep(trade)
    sql("replace into notes values ('reconciled', ?)", next_time.isoformat(timespec="seconds"))


def is_signed(secret: str, headers: Message, body: bytes) -> bool:
    """As in Standard Webhooks, over the bytes as they arrived."""
    sent_at = headers.get("webhook-timestamp", "")
    signed = f"{headers.get('webhook-id')}.{sent_at}.".encode() + body
    digest = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
    signatures = headers.get("webhook-signature", "").encode().split()
    is_genuine = any(hmac.compare_digest(b"v1," + base64.b64encode(digest), each) for each in signatures)
    return is_genuine and abs(time.time() - int(sent_at)) < 300


class Webhook(BaseHTTPRequestHandler):
    secret = ""
    timeout = 5

    def do_POST(self) -> None:
        body = self.rfile.read(min(int(self.headers.get("Content-Length", 0)), 2**20))
        is_genuine = is_signed(self.secret, self.headers, body)
        if is_genuine and (event := json.loads(body))["type"].startswith("trade."):
            keep(event["data"])
        self.send_response_only(204 if is_genuine else 401)
        self.end_headers()


def finish_decisions() -> None:
    """Sends each stored decision until it has an outcome. The token is an accept's key, and the reference an order's."""
    for reference, path, body in sql("select reference, path, body from decisions where not done"):
        try:
            answer = call("POST", path, json.loads(body), key=reference)
        except Refused as refusal:
            print(f"{reference} needs a person to look at it: {refusal}", flush=True)
            sql("update decisions set done = 1, refusal = ? where reference = ?", str(refusal), reference)
            continue
        if answer.get("trade"):
            keep(answer["trade"])
        # A rejection is final, and only then may the task be tried on another quote. So may a task whose
        # token had been used for another, since a repeat gets the first outcome.
        if answer["status"] == "rejected" or answer["reference"] != reference:
            sql("delete from decisions where reference = ?", reference)
        else:
            sql("update decisions set done = 1 where reference = ?", reference)


def decide(task: Json, quotes: dict[tuple[str, str], Json]) -> None:
    """Stores the decision before anything is sent, so that a crash cannot lead to a second one."""
    if task["kind"] == "order":
        path, body = "/v1/orders", {name: value for name, value in task.items() if name != "kind"}
    elif quote := quotes.pop((task["instrument"], task["side"]), None):
        # This takes any price. Check Decimal(quote["price"]) against your limit here, since an accept is binding.
        path = "/v1/accepts"
        body = {"token": quote["token"], "quantity": task["quantity"], "reference": task["reference"]}
    else:
        return
    sql("insert into decisions (reference, path, body) values (?, ?, ?)", task["reference"], path, json.dumps(body))


def main() -> None:
    os.makedirs(FOLDER, mode=0o700, exist_ok=True)
    for table in TABLES:
        sql(f"create table if not exists {table}")
    server = HTTPServer(("127.0.0.1", 0), Webhook)
    Webhook.secret = call("PUT", "/sandbox/webhook", {"url": f"http://127.0.0.1:{server.server_port}"})["secret"]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    finish_decisions()
    reconcile()

    # The cursor comes before the list, so that no price falls in between.
    cursor = call("GET", "/v1/events?after=now")["next"]
    quotes = {(quote["instrument"], quote["side"]): quote for quote in every("/v1/quotes", status="open")}
    while True:
        page = call("GET", f"/v1/events?types=quote.issued&after={cursor}")
        cursor = page["next"]
        for quote in (event["data"] for event in page["data"]):
            quotes[quote["instrument"], quote["side"]] = quote

        decided = {reference for (reference,) in sql("select reference from decisions")}
        for task in call("GET", "/sandbox/tasks")["data"]:
            if task["reference"] not in decided:
                decide(task, quotes)
                finish_decisions()
        fetch_receipts()


if __name__ == "__main__":
    main()
