// The events that cut a wait short. Each function gives back the way to stop listening.

const abortListeners = new WeakMap<AbortSignal, Set<() => void>>();

/** All who listen to one signal share one event listener, since Node warns of a leak when a signal has many. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const listeners = abortListeners.get(signal) ?? new Set();
  if (!abortListeners.has(signal)) {
    abortListeners.set(signal, listeners);
    signal.addEventListener("abort", () => {
      for (const each of listeners) each();
    });
  }
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** In a browser: the network has come back, or the page is shown again. Either is a good moment to try again. */
export function onWake(listener: () => void): () => void {
  const onVisibility = () => document.hidden || listener();
  globalThis.addEventListener?.("online", listener);
  globalThis.document?.addEventListener("visibilitychange", onVisibility);
  return () => {
    globalThis.removeEventListener?.("online", listener);
    globalThis.document?.removeEventListener("visibilitychange", onVisibility);
  };
}
