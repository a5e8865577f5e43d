// Starting, stopping and restarting, and saying what came of it.

import * as api from './api.js';
import { html } from './dom.js';
import { explain } from './words.js';

const NEWS_LIFETIME_MS = 4000;
const MAX_NOTICES = 4;

export class Actions {
  /**
   * @param {Scope} scope
   * @param {() => void} changed
   */
  constructor(scope, changed) {
    this.scope = scope;
    this.changed = changed;
    this.notices = html('div', { class: 'notices', role: 'status' });
    document.body.append(this.notices);
  }

  /**
   * None for a credential that may only read.
   * @param {string} project
   * @param {string} service
   */
  buttons(project, service) {
    const verbs = this.scope.read_only
      ? []
      : [
          ['start', 'Start'],
          ['stop', 'Stop'],
          ['restart', 'Restart'],
        ];
    return html(
      'span',
      { class: 'actions' },
      ...verbs.map(([verb = '', word = '']) =>
        html(
          'button',
          { 'aria-label': `${word} ${service}`, click: () => this.order(verb, project, service, {}) },
          word,
        ),
      ),
    );
  }

  /**
   * @param {string} verb
   * @param {string} project
   * @param {string} service
   * @param {api.Query} options
   * @returns {Promise<void>}
   */
  async order(verb, project, service, options) {
    // A start is not waited for: it would hold one of the browser's few connections, and the table shows how it goes.
    const wait = verb === 'stop' ? '' : false;
    try {
      await api.post(`/v1/projects/${encodeURIComponent(project)}/${verb}`, { service, wait, ...options });
      this.tell(verb === 'stop' ? `Stopped ${service}.` : `Asked ${service} to ${verb}.`, false);
    } catch (failure) {
      if (!(failure instanceof api.Refusal) || failure.dependents.length === 0) {
        this.tell(explain(failure), true);
      } else if (await confirmForce(service, failure.dependents)) {
        await this.order(verb, project, service, { force: true });
      }
    }
    this.changed();
  }

  /**
   * @param {string} text
   * @param {boolean} failed such a notice stays until it is closed
   */
  tell(text, failed) {
    const notice = html('p', { class: failed ? 'bad' : 'good' }, html('span', {}, text));
    if (failed) {
      notice.append(html('button', { click: () => notice.remove() }, 'Close'));
    } else {
      setTimeout(() => notice.remove(), NEWS_LIFETIME_MS);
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
  const some =
    dependents.slice(0, 10).join(', ') + (dependents.length > 10 ? ` and ${dependents.length - 10} more` : '');
  /** @type {HTMLDialogElement} */
  const dialog = html(
    'dialog',
    { 'aria-label': `Stop ${service}?` },
    html('h2', {}, `Stop ${service}?`),
    html('p', {}, `These depend on it, and would be left running without it: ${some}.`),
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
