// What surrounds every view: the tabs, the choice of project and theme, the counts and the alerts.

import { forgetToken } from './api.js';
import { html, setAttribute, setOptions, setText } from './dom.js';
import { here, linkTo } from './place.js';
import { conditionOf, spaced, TONES, toneOf } from './words.js';

const THEME = 'reeve.theme';
const MAX_ALERTS = 5;

export class Frame {
  /**
   * @param {import('./world.js').World} world
   * @param {string[]} views
   */
  constructor(world, views) {
    this.world = world;
    this.tabs = new Map(views.map((view) => [view, html('a', {}, view.charAt(0).toUpperCase() + view.slice(1))]));
    this.projects = html('select', { 'aria-label': 'Project' });
    this.projects.addEventListener('change', () =>
      location.assign(linkTo({ ...here(), project: this.projects.value, service: '' })),
    );
    this.counts = html('p', { class: 'counts' });
    this.alerts = html('div', { class: 'alerts', role: 'alert' });
    this.main = html('main', { tabindex: -1 });
    this.shown = '';
    const logOut = html(
      'button',
      {
        click: () => {
          forgetToken();
          location.reload();
        },
      },
      'Log out',
    );
    document.body.replaceChildren(
      html(
        'header',
        { class: 'top' },
        html(
          'h1',
          {},
          html('img', { src: '/ui/icon.svg', alt: '' }),
          'Reeve',
          world.scope.fleet && html('small', {}, 'fleet'),
        ),
        this.counts,
        html('div', { class: 'tools' }, this.projects, themeChoice(), location.protocol === 'https:' && logOut),
      ),
      html('nav', { 'aria-label': 'Views' }, ...this.tabs.values()),
      this.alerts,
      this.main,
    );
    document.addEventListener('keydown', (event) => this.shortcut(event));
  }

  /** @param {HTMLElement} view */
  show(view) {
    const id = this.main.contains(document.activeElement) ? document.activeElement?.id : undefined;
    this.main.replaceChildren(view);
    if (id !== undefined) {
      (document.getElementById(id) ?? this.main).focus({ preventScroll: true });
    }
  }

  /** @param {string} trouble why what is shown may be out of date; empty if it is not */
  update(trouble) {
    const place = here();
    for (const [view, tab] of this.tabs) {
      setAttribute(tab, 'href', linkTo({ view, project: place.project, service: '' }));
      setAttribute(tab, 'aria-current', view === place.view ? 'page' : 'false');
    }
    const projects = [...new Set(['', ...this.world.projects(), place.project])];
    setOptions(
      this.projects,
      projects.map((name) => [name, name || 'All projects']),
      place.project,
    );
    this.main.classList.toggle('stale', trouble !== '');
    this.count(place.project);
    const all = [trouble, ...this.world.alerts].filter((alert) => alert !== '');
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
    this.world
      .of(project)
      .map((watched) => conditionOf(watched.now))
      .forEach((state) => counts.set(state, (counts.get(state) ?? 0) + 1));
    const sorted = [...counts].sort(([one], [other]) => TONES.indexOf(toneOf(one)) - TONES.indexOf(toneOf(other)));
    this.counts.replaceChildren(
      ...sorted.map(([state, count]) => html('span', { class: `badge ${toneOf(state)}` }, `${count} ${spaced(state)}`)),
    );
    const failing = sorted.reduce((sum, [state, count]) => sum + (toneOf(state) === 'bad' ? count : 0), 0);
    document
      .querySelectorAll('head > title')
      .forEach((title) => setText(title, failing > 0 ? `(${failing}) Reeve` : 'Reeve'));
  }

  /** @param {KeyboardEvent} event */
  shortcut(event) {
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

function themeChoice() {
  const select = html('select', { 'aria-label': 'Theme' });
  setOptions(
    select,
    [
      ['', 'Auto'],
      ['light', 'Light'],
      ['dark', 'Dark'],
    ],
    localStorage.getItem(THEME) ?? '',
  );
  const apply = () => document.documentElement.setAttribute('data-theme', select.value);
  select.addEventListener('change', () => {
    localStorage.setItem(THEME, select.value);
    apply();
  });
  apply();
  return select;
}
