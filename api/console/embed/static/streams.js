// Word that something has changed. Browsers allow six connections to a host, so elements with the
// same token share one stream. It is read with fetch, since EventSource cannot send a token.

const streams = new Map();
// A task usually comes and goes with a notice. This catches one that does not.
const QUIET_MS = 55_000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const backOff = (failures) => pause(Math.min(30_000, 250 * (2 ** failures - 1)));

/** Calls `listener` whenever it should look again, until the returned function is called. */
function follow(url, token, listener) {
  const key = `${url} ${token}`;
  if (!streams.has(key)) {
    const stream = { listeners: new Set(), stop: new AbortController() };
    streams.set(key, stream);
    read(url, token, stream.stop.signal, () => stream.listeners.forEach((tell) => tell()));
  }
  const { listeners, stop } = streams.get(key);
  listeners.add(listener);
  return () => {
    if (!listeners.delete(listener) || listeners.size) return;
    stop.abort();
    streams.delete(key);
  };
}

async function read(url, token, signal, changed) {
  for (let failures = 1, refused = false; !signal.aborted && !refused; failures++) {
    try {
      const answer = await fetch(url, { headers: { Authorization: `Bearer ${token}` }, credentials: "omit", signal });
      refused = answer.status === 401;
      const chunks = answer.ok && answer.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let chunk, told = 0; chunks && !(chunk = await chunks.read()).done; failures = 1) {
        const isHeartbeat = chunk.value.startsWith(":") && !chunk.value.includes("event:");
        if (isHeartbeat && Date.now() - told < QUIET_MS) continue;
        told = Date.now();
        changed();
      }
    } catch {
      // Looking again shows the listeners what is wrong: an outage, or a token to renew.
    }
    changed();
    await backOff(failures);
  }
}
