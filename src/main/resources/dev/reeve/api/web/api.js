// Calls to the HTTP API.

const TOKEN = 'reeve.token';

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no response
   * @param {string} message
   * @param {string[]} dependents
   */
  constructor(status, message, dependents = []) {
    super(message);
    this.status = status;
    this.dependents = dependents;
  }
}

/**
 * A `reeve ui` token expires when that command exits, so all tabs share it. A fleet credential is long-lived, so it is
 * stored only until its tab closes.
 * @param {string} token
 * @param {boolean} shared
 */
export function saveToken(token, shared) {
  clearToken();
  (shared ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function clearToken() {
  localStorage.removeItem(TOKEN);
  sessionStorage.removeItem(TOKEN);
}

export function token() {
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN) ?? '';
}

/** @typedef {Record<string, string | number | boolean>} Query empty values are omitted */

/**
 * @param {string} path
 * @param {Query} query
 * @param {RequestInit} options
 * @param {string} bearer
 */
async function request(path, query, options, bearer = token()) {
  const entries = Object.entries(query).filter(([, value]) => value !== '');
  const search = new URLSearchParams(entries.map(([name, value]) => [name, String(value)]));
  const response = await fetch(`${path}?${search}`, {
    ...options,
    headers: { Authorization: `Bearer ${bearer}` },
  }).catch(() => {
    const isServer = location.protocol === 'https:';
    throw new ApiError(0, isServer ? 'The server does not answer.' : '`reeve ui` has ended, or cannot be reached.');
  });
  if (!response.ok) {
    /** @type {{message?: string, dependents?: string[]}} */
    const body = await response.json().catch(() => ({}));
    throw new ApiError(response.status, body.message ?? response.statusText, body.dependents);
  }
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<T>}
 */
export async function get(path, query = {}) {
  return (await request(path, query, {})).json();
}

/**
 * @template T
 * @param {string} path
 * @param {Query} query
 * @param {string} [bearer]
 * @returns {Promise<T>}
 */
export async function post(path, query, bearer) {
  return (await request(path, query, { method: 'POST' }, bearer)).json();
}

/**
 * Passes a streamed response to `onLines` as its lines arrive.
 * @param {string} path
 * @param {Query} query
 * @param {(lines: string[]) => void} onLines each line is JSON
 * @param {AbortSignal | null} signal
 */
export async function stream(path, query, onLines, signal = null) {
  const reader = (await request(path, query, { signal })).body?.getReader();
  const decoder = new TextDecoder();
  let rest = '';
  onLines([]);
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (rest + decoder.decode(chunk.value, { stream: true })).split('\n');
    rest = lines.pop() ?? '';
    onLines(lines.filter((line) => line !== ''));
  }
}

/** @param {Query} query */
export async function events(query) {
  /** @type {ReeveEvent[]} */
  const all = [];
  await stream('/v1/events', query, (lines) => lines.forEach((line) => all.push(JSON.parse(line))));
  return all;
}
