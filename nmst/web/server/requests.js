// Asking the server. Every failure becomes an Error whose message can be shown.

export class Unreachable extends Error {}

/** Resolves to the JSON and the headers. `options` are those of `fetch`. */
export async function ask(route, seconds, options = {}) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), 1000 * seconds);
  const signal = AbortSignal.any([timeout.signal, options.signal].filter(Boolean));
  let response, body;
  try {
    response = await fetch(route, { ...options, signal });
    body = await response.text();
  } catch {
    if (!timeout.signal.aborted) throw new Unreachable("The server does not answer.");
    throw new Error(`The server did not answer within ${seconds} seconds.`);
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw new Error(body.trim() || `The server gave status ${response.status}.`);
  return { json: JSON.parse(body), headers: response.headers };
}
