import type { Writable } from "node:stream";

/** Sends all that is written to a socket in this turn of the event loop in one system call. */
export function corkThisTurn(socket: Writable): void {
  if (socket.writableCorked) return;
  socket.cork();
  process.nextTick(() => socket.uncork());
}
