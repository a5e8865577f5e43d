// Gets the page a token: from a login link, or on a server from a pasted credential.

import * as api from './api.js';
import { html, setText } from './dom.js';
import { explain } from './words.js';

/** @returns {Promise<Scope>} */
export async function logIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get('login');
  let complaint = '';
  if (code !== null) {
    history.replaceState(null, '', '/');
    try {
      /** @type {{token: string}} */
      const login = await api.post('/login', {}, code);
      api.keepToken(login.token, true);
    } catch (failure) {
      complaint = explain(failure);
    }
  }
  try {
    return await api.get('/v1/scope');
  } catch (failure) {
    return location.protocol === 'https:'
      ? askForCredential(api.token() && explain(failure))
      : refuse(complaint || explain(failure));
  }
}

/** @param {Node[]} content */
function show(...content) {
  document.body.replaceChildren(html('main', { class: 'login card' }, html('h1', {}, 'Reeve'), ...content));
}

/**
 * @param {string} why
 * @returns {Promise<never>}
 */
function refuse(why) {
  show(html('p', { role: 'alert' }, why));
  return new Promise(() => undefined);
}

/**
 * @param {string} complaint
 * @returns {Promise<Scope>}
 */
function askForCredential(complaint) {
  const field = html('input', { type: 'password', id: 'credential', autocomplete: 'current-password', required: true });
  const error = html('p', { role: 'alert' }, complaint);
  const hint = html(
    'p',
    { class: 'faint' },
    'Make one with ',
    html('code', {}, 'reeve credential create NAME'),
    '. It is kept until this tab closes.',
  );
  const form = html(
    'form',
    {},
    html('label', { for: 'credential' }, 'Credential'),
    field,
    html('button', {}, 'Log in'),
  );
  show(form, error, hint);
  field.focus();
  return new Promise((resolve) =>
    form.addEventListener('submit', async (event) => {
      event.preventDefault();
      try {
        api.keepToken(encodeURIComponent(field.value.trim()), false);
        resolve(await api.get('/v1/scope'));
      } catch (failure) {
        api.forgetToken();
        setText(error, explain(failure));
      }
    }),
  );
}
