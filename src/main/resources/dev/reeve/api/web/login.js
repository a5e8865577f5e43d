// Obtains a token from a login link or, on a server, from a pasted credential.

import * as api from './api.js';
import { html, setText } from './dom.js';
import { errorMessage } from './format.js';

/** @returns {Promise<Scope>} */
export async function logIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get('login');
  let message = '';
  if (code !== null) {
    history.replaceState(null, '', '/');
    try {
      /** @type {{token: string}} */
      const login = await api.post('/login', {}, code);
      api.saveToken(login.token, true);
    } catch (failure) {
      message = errorMessage(failure);
    }
  }
  try {
    return await api.get('/v1/scope');
  } catch (failure) {
    return location.protocol === 'https:'
      ? askForCredential(api.token() && errorMessage(failure))
      : showError(message || errorMessage(failure));
  }
}

/** @param {Node[]} content */
function show(...content) {
  document.body.replaceChildren(html('main', { class: 'login card' }, html('h1', {}, 'Reeve'), ...content));
}

/**
 * @param {string} message
 * @returns {Promise<never>}
 */
function showError(message) {
  show(html('p', { role: 'alert' }, message));
  return new Promise(() => undefined);
}

/**
 * @param {string} message
 * @returns {Promise<Scope>}
 */
function askForCredential(message) {
  const field = html('input', { type: 'password', id: 'credential', autocomplete: 'current-password', required: true });
  const error = html('p', { role: 'alert' }, message);
  const command = html('code', {}, 'reeve credential create NAME');
  const hint = html('p', { class: 'faint' }, 'Create one with ', command, '. It is kept until this tab closes.');
  const label = html('label', { for: 'credential' }, 'Credential');
  const form = html('form', {}, label, field, html('button', {}, 'Log in'));
  show(form, error, hint);
  field.focus();
  return new Promise((resolve) =>
    form.addEventListener('submit', async (event) => {
      event.preventDefault();
      try {
        api.saveToken(encodeURIComponent(field.value.trim()), false);
        resolve(await api.get('/v1/scope'));
      } catch (failure) {
        api.clearToken();
        setText(error, errorMessage(failure));
      }
    }),
  );
}
