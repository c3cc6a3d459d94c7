#!/bin/sh
# A slow partner, on curl and jq: one call at a time, long time-outs, and no feed.
cd "$FIRMQUOTE_STATE" || exit

# call PATH [CURL OPTIONS]: repeats the call until its answer is final, and leaves that in ./answer.
call() {
  path=$1
  shift
  until status=$(curl -s -m 10 -D headers -o answer -w '%{http_code}' -H "Authorization: Bearer $FIRMQUOTE_KEY" "$@" "$FIRMQUOTE_URL$path") &&
    grep -qi '^firmquote-api' headers && [ "$status" -le 201 ]; do
    pause=$(tr -d '\r' <headers | sed -n 's/^retry-after: //p')
    sleep "${pause:-1}"
  done
}

while true; do
  call /sandbox/tasks
  jq -c '.data[]' answer >tasks
  while read -r task; do
    reference=${task#*\"reference\":\"}
    reference=${reference%%\"*}
    [ -e "$reference.done" ] && continue
    if [ "$(echo "$task" | jq -r .kind)" = order ]; then
      call /v1/orders -H "Idempotency-Key: $reference" -d "$(echo "$task" | jq 'del(.kind)')"
    else
      if [ ! -s "$reference" ]; then
        call "/v1/quotes?status=open&instrument=$(echo "$task" | jq -r .instrument)"
        jq --argjson task "$task" '.data[] | select(.side == $task.side) | {token} + ($task | {quantity, reference})' answer >"$reference"
        [ -s "$reference" ] || continue
      fi
      call /v1/accepts -d "@$reference"
    fi
    if [ "$(jq -r .status answer)" = rejected ]; then rm "$reference"; else touch "$reference.done"; fi
    sleep 1
  done <tasks
  call /v1/trades
  sleep 1
done
