// The layout around every view: tabs, the project and theme selectors, state counts and alerts.

import { clearToken } from './api.js';
import { html, setAttribute, setOptions, setText } from './dom.js';
import { displayState, humanise, rankOf, toneOf } from './format.js';
import { currentParams, linkTo } from './router.js';

const THEME = 'reeve.theme';
const THEMES = { '': 'Auto', light: 'Light', dark: 'Dark' };
const MAX_ALERTS = 5;

export class Shell {
  /**
   * @param {import('./store.js').Store} store
   * @param {string[]} views
   */
  constructor(store, views) {
    this.store = store;
    this.tabs = new Map(views.map((view) => [view, html('a', {}, view.charAt(0).toUpperCase() + view.slice(1))]));
    this.projects = html('select', { 'aria-label': 'Project' });
    this.projects.addEventListener('change', () =>
      location.assign(linkTo({ ...currentParams(), project: this.projects.value, service: '' })),
    );
    this.counts = html('p', { class: 'counts' });
    this.alerts = html('div', { class: 'alerts', role: 'alert' });
    this.main = html('main', { tabindex: -1 });
    this.shown = '';
    const logOut = () => {
      clearToken();
      location.reload();
    };
    const logOutButton = location.protocol === 'https:' && html('button', { click: logOut }, 'Log out');
    const icon = html('img', { src: '/ui/icon.svg', alt: '' });
    const title = html('h1', {}, icon, 'Reeve', store.scope.fleet && html('small', {}, 'fleet'));
    const tools = html('div', { class: 'tools' }, this.projects, themeSelector(), logOutButton);
    document.body.replaceChildren(
      html('header', { class: 'top' }, title, this.counts, tools),
      html('nav', { 'aria-label': 'Views' }, ...this.tabs.values()),
      this.alerts,
      this.main,
    );
    document.addEventListener('keydown', (event) => this.handleShortcut(event));
  }

  /** @param {HTMLElement} view */
  show(view) {
    const id = this.main.contains(document.activeElement) ? document.activeElement?.id : undefined;
    this.main.replaceChildren(view);
    if (id !== undefined) {
      (document.getElementById(id) ?? this.main).focus({ preventScroll: true });
    }
  }

  /** @param {string} error why the data may be stale, or empty if it is current */
  update(error) {
    const params = currentParams();
    for (const [view, tab] of this.tabs) {
      setAttribute(tab, 'href', linkTo({ view, project: params.project, service: '' }));
      setAttribute(tab, 'aria-current', view === params.view ? 'page' : 'false');
    }
    const projects = [...new Set(['', ...this.store.projects(), params.project])];
    /** @type {[string, string][]} */
    const options = projects.map((name) => [name, name || 'All projects']);
    setOptions(this.projects, options, params.project);
    this.main.classList.toggle('stale', error !== '');
    this.count(params.project);
    const all = [error, ...this.store.alerts].filter((alert) => alert !== '');
    const alerts =
      all.length > MAX_ALERTS + 1 ? [...all.slice(0, MAX_ALERTS), `And ${all.length - MAX_ALERTS} more.`] : all;
    if (this.shown !== alerts.join('\n')) {
      this.shown = alerts.join('\n');
      this.alerts.replaceChildren(...alerts.map((alert) => html('p', {}, alert)));
    }
  }

  /** @param {string} project */
  count(project) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    this.store
      .instancesOf(project)
      .map((stats) => displayState(stats.instance))
      .forEach((state) => counts.set(state, (counts.get(state) ?? 0) + 1));
    const sorted = [...counts].sort(([a], [b]) => rankOf(a) - rankOf(b));
    this.counts.replaceChildren(
      ...sorted.map(([state, count]) =>
        html('span', { class: `badge ${toneOf(state)}` }, `${count} ${humanise(state)}`),
      ),
    );
    const failing = sorted.reduce((sum, [state, count]) => sum + (toneOf(state) === 'bad' ? count : 0), 0);
    document
      .querySelectorAll('head > title')
      .forEach((title) => setText(title, failing > 0 ? `(${failing}) Reeve` : 'Reeve'));
  }

  /** @param {KeyboardEvent} event */
  handleShortcut(event) {
    const typing = event.target instanceof Element && event.target.closest('input, select, dialog');
    if (typing || event.ctrlKey || event.altKey || event.metaKey) {
      return;
    }
    if (event.key === '/') {
      event.preventDefault();
      /** @type {HTMLElement | null} */ (this.main.querySelector('input[type=search]'))?.focus();
    } else if (/^[1-9]$/.test(event.key)) {
      [...this.tabs.values()][Number(event.key) - 1]?.click();
    }
  }
}

function themeSelector() {
  const select = html('select', { 'aria-label': 'Theme' });
  setOptions(select, Object.entries(THEMES), localStorage.getItem(THEME) ?? '');
  const apply = () => document.documentElement.setAttribute('data-theme', select.value);
  select.addEventListener('change', () => {
    localStorage.setItem(THEME, select.value);
    apply();
  });
  apply();
  return select;
}
