/** The client of /api/v1: the session's cookie and CSRF token, and errors as `Problem`s. */

/** @param {string} name */
const meta = (name) =>
  document.querySelector(`meta[name="${name}"]`)?.getAttribute("content") ?? "";

/** Longer than any deadline of the server's own, whose errors say more than a timeout can. */
const TIMEOUT_MS = 30_000;

/** A failed request. `status` is 0 where no answer came; `body` is the problem document. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {Record<string, any>} [body]
   */
  constructor(status, message, body = {}) {
    super(message);
    this.status = status;
    this.body = body;
  }
}

/**
 * The address of a page or route, under the installation's path prefix.
 * @param {string} path without a leading slash
 */
export const siteUrl = (path) => meta("podyard-root") + path;

/**
 * An API path within a cluster: `clusterPath("demo", "pods", namespace, name)`.
 * @param {string} cluster
 * @param {...string} parts
 */
export const clusterPath = (cluster, ...parts) =>
  ["clusters", cluster, ...parts].map(encodeURIComponent).join("/");

/**
 * @typedef {object} Options
 * @property {Record<string, string | number | boolean | null | undefined>} [query]
 * @property {unknown} [body]
 * @property {Record<string, string>} [headers]
 */

/**
 * @param {string} method
 * @param {string} path relative to /api/v1/
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(method, path, { query = {}, body, headers } = {}) {
  const url = new URL(siteUrl(`api/v1/${path}`), location.href);
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") url.searchParams.set(name, String(value));
  }
  let response;
  let text;
  try {
    response = await fetch(url, {
      method,
      headers: {
        "Content-Type": "application/json",
        "X-CSRFToken": meta("csrf-token"),
        ...headers,
      },
      body: body === undefined ? null : body instanceof Blob ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    text = await response.text();
  } catch {
    throw new Problem(0, "Podyard did not answer. Check the connection, then try again.");
  }
  const isJson = /json/.test(response.headers.get("Content-Type") ?? "");
  const answer = isJson && text ? JSON.parse(text) : null;
  if (response.ok) return answer;
  if (response.status === 401) {
    throw new Problem(401, "You are signed out. Reload the page to sign in again.");
  }
  const message = answer?.detail ?? answer?.title ?? `Podyard answered ${response.status}.`;
  throw new Problem(response.status, String(message), answer ?? {});
}

/**
 * @param {string} path
 * @param {Options["query"]} [query]
 */
export const get = (path, query) => request("GET", path, { query });

/**
 * @param {string} path
 * @param {unknown} [body]
 */
export const post = (path, body) => request("POST", path, { body });

/**
 * What to tell the user about a failed request. Any other error is a bug, and is thrown on.
 * @param {unknown} error
 */
export function explain(error) {
  if (error instanceof Problem) return error.message;
  throw error;
}
