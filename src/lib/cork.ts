import type { Writable } from "node:stream";

/** Sends in one system call all that is written to a socket now, and by promises that need not wait for anything. */
export function corkThisTurn(socket: Writable): void {
  if (socket.writableCorked) return;
  socket.cork();
  queueMicrotask(() => process.nextTick(() => socket.uncork()));
}
