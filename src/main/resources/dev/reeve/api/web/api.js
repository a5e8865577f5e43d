// Calls to the HTTP API.

const TOKEN = 'reeve.token';

export class Refusal extends Error {
  /**
   * @param {number} status 0 if nothing answered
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
 * A token of `reeve ui` is shared by the browser's tabs, and ends with that command. A fleet's credential lasts, and so is
 * kept only as long as its tab.
 * @param {string} token
 * @param {boolean} shared
 */
export function keepToken(token, shared) {
  forgetToken();
  (shared ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function forgetToken() {
  localStorage.removeItem(TOKEN);
  sessionStorage.removeItem(TOKEN);
}

export function token() {
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN) ?? '';
}

/** @typedef {Record<string, string | number | boolean>} Query empty values are left out */

/**
 * @param {string} path
 * @param {Query} query
 * @param {RequestInit} options
 * @param {string} bearer
 */
async function call(path, query, options, bearer = token()) {
  const given = Object.entries(query).filter(([, value]) => value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const response = await fetch(`${path}?${search}`, {
    ...options,
    headers: { Authorization: `Bearer ${bearer}` },
  }).catch(() => {
    throw new Refusal(
      0,
      location.protocol === 'https:' ? 'The server does not answer.' : '`reeve ui` has ended, or cannot be reached.',
    );
  });
  if (!response.ok) {
    /** @type {{message?: string, dependents?: string[]}} */
    const body = await response.json().catch(() => ({}));
    throw new Refusal(response.status, body.message ?? response.statusText, body.dependents);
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
  return (await call(path, query, {})).json();
}

/**
 * @template T
 * @param {string} path
 * @param {Query} query
 * @param {string} [bearer]
 * @returns {Promise<T>}
 */
export async function post(path, query, bearer) {
  return (await call(path, query, { method: 'POST' }, bearer)).json();
}

/**
 * Hands over a stream's lines as they come.
 * @param {string} path
 * @param {Query} query
 * @param {(lines: string[]) => void} take each line is JSON
 * @param {AbortSignal | null} signal
 */
export async function stream(path, query, take, signal = null) {
  const reader = (await call(path, query, { signal })).body?.getReader();
  const decoder = new TextDecoder();
  let rest = '';
  take([]);
  for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
    const lines = (rest + decoder.decode(piece.value, { stream: true })).split('\n');
    rest = lines.pop() ?? '';
    take(lines.filter((line) => line !== ''));
  }
}

/** @param {Query} query */
export async function events(query) {
  /** @type {Happening[]} */
  const all = [];
  await stream('/v1/events', query, (lines) => lines.forEach((line) => all.push(JSON.parse(line))));
  return all;
}
