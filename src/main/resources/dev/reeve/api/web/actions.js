// Starts, stops and restarts services, and shows the result.

import * as api from './api.js';
import { html } from './dom.js';
import { errorMessage } from './format.js';

const NOTICE_TIMEOUT_MS = 4000;
const MAX_NOTICES = 4;
const LABELS = { start: 'Start', stop: 'Stop', restart: 'Restart' };

export class Actions {
  /**
   * @param {Scope} scope
   * @param {() => void} onChange
   */
  constructor(scope, onChange) {
    this.scope = scope;
    this.onChange = onChange;
    this.notices = html('div', { class: 'notices', role: 'status' });
    document.body.append(this.notices);
  }

  /**
   * Returns no buttons for a read-only credential.
   * @param {string} project
   * @param {string} service
   */
  buttons(project, service) {
    const buttons = Object.entries(this.scope.read_only ? {} : LABELS).map(([verb, label]) => {
      const click = () => this.perform(verb, project, service, {});
      return html('button', { 'aria-label': `${label} ${service}`, click }, label);
    });
    return html('span', { class: 'actions' }, ...buttons);
  }

  /**
   * @param {string} verb
   * @param {string} project
   * @param {string} service
   * @param {api.Query} options
   * @returns {Promise<void>}
   */
  async perform(verb, project, service, options) {
    // Waiting for a start would occupy one of the browser's few connections, and the table shows its progress anyway.
    const wait = verb === 'stop' ? '' : false;
    try {
      await api.post(`/v1/projects/${encodeURIComponent(project)}/${verb}`, { service, wait, ...options });
      this.notify(verb === 'stop' ? `Stopped ${service}.` : `Asked ${service} to ${verb}.`, false);
    } catch (failure) {
      if (!(failure instanceof api.ApiError) || failure.dependents.length === 0) {
        this.notify(errorMessage(failure), true);
      } else if (await confirmForce(service, failure.dependents)) {
        await this.perform(verb, project, service, { force: true });
      }
    }
    this.onChange();
  }

  /**
   * @param {string} text
   * @param {boolean} failed a failure stays visible until the user closes it
   */
  notify(text, failed) {
    const notice = html('p', { class: failed ? 'bad' : 'good' }, html('span', {}, text));
    if (failed) {
      notice.append(html('button', { click: () => notice.remove() }, 'Close'));
    } else {
      setTimeout(() => notice.remove(), NOTICE_TIMEOUT_MS);
    }
    this.notices.append(notice);
    Array.from(this.notices.children)
      .slice(0, -MAX_NOTICES)
      .forEach((old) => old.remove());
  }
}

/**
 * @param {string} service
 * @param {string[]} dependents
 * @returns {Promise<boolean>}
 */
function confirmForce(service, dependents) {
  const names =
    dependents.slice(0, 10).join(', ') + (dependents.length > 10 ? ` and ${dependents.length - 10} more` : '');
  /** @type {HTMLDialogElement} */
  const dialog = html(
    'dialog',
    { 'aria-label': `Stop ${service}?` },
    html('h2', {}, `Stop ${service}?`),
    html('p', {}, `These services depend on it, and would keep running without it: ${names}.`),
    html('button', { click: () => dialog.close() }, 'Cancel'),
    html('button', { class: 'bad', click: () => dialog.close('force') }, 'Stop anyway'),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener('close', () => {
      dialog.remove();
      resolve(dialog.returnValue === 'force');
    }),
  );
}
