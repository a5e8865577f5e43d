// Follows the logs of a project or of one service.

import * as api from './api.js';
import { card, html, searchBox, setOptions, setText } from './dom.js';
import { linkTo } from './place.js';
import { conditionOf, explain, moment, spaced, toneOf } from './words.js';

const KEPT_LINES = 5000;
const SHOWN_LINES = 500;
const MAX_CHARACTERS = 4000;
const DRAW_PAUSE_MS = 100;
const RETRY_PAUSE_MS = 2000;

/** Colours and other orders to a terminal. */
const ESCAPES = new RegExp(`${String.fromCharCode(27)}\\[[0-?]*[ -/]*[@-~]`, 'g');

/** @type {[string, string][]} */
const LEVELS = [
  ['', 'Every line'],
  ['debug', 'Debug and up'],
  ['info', 'Info and up'],
  ['warn', 'Warnings and errors'],
  ['error', 'Errors'],
];

/** @typedef {{line: LogLine, text: string, element?: HTMLElement}} Entry */

/**
 * @param {import('./world.js').World} world
 * @param {Place} place
 * @param {import('./actions.js').Actions} actions
 * @returns {View}
 */
export function logsView(world, place, actions) {
  const project = place.project || (world.projects()[0] ?? '');
  const lines = new Lines();
  let reading = new AbortController();
  const services = html('select', { id: 'service', 'aria-label': 'Service' });
  services.addEventListener('change', () =>
    location.assign(linkTo({ view: 'logs', project, service: services.value })),
  );
  const level = html('select', { 'aria-label': 'Level', change: follow });
  setOptions(level, LEVELS, '');
  const state = html('span');

  /** A hidden tab hangs up, since a browser has few connections to one host. Each reading begins with the tail again. */
  async function follow() {
    reading.abort();
    reading = new AbortController();
    const { signal } = reading;
    while (project && !document.hidden && !signal.aborted) {
      const sources = world.of(project).filter(({ now }) => !place.service || now.name === place.service).length;
      const query = {
        service: place.service,
        level: level.value,
        follow: true,
        tail: Math.ceil(KEPT_LINES / 2 / Math.max(1, sources)),
      };
      let first = true;
      await api
        .stream(
          `/v1/projects/${encodeURIComponent(project)}/logs`,
          query,
          async (more) => {
            if (!signal.aborted) {
              lines.add(more, first);
              first = false;
              await new Promise((resolve) => setTimeout(resolve, more.length > 0 ? DRAW_PAUSE_MS : 0));
            }
          },
          signal,
        )
        .catch((failure) => signal.aborted || setText(lines.note, explain(failure)));
      await new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE_MS));
    }
  }

  function update() {
    const all = world.of(project).map(({ now }) => now);
    const names = [...new Set(['', ...all.map((instance) => instance.name).sort(), place.service])];
    setOptions(
      services,
      names.map((name) => [name, name || 'All services']),
      place.service,
    );
    const condition = all.filter((instance) => instance.name === place.service).map(conditionOf)[0];
    state.className = condition ? `badge ${toneOf(condition)}` : '';
    setText(state, spaced(condition ?? ''));
  }

  function close() {
    reading.abort();
    document.removeEventListener('visibilitychange', follow);
  }

  document.addEventListener('visibilitychange', follow);
  setText(lines.note, project ? '' : 'No project is up.');
  follow();
  const tools = [
    state,
    place.service && actions.buttons(project, place.service),
    services,
    level,
    lines.search,
    html('label', {}, lines.follows, 'Follow'),
  ];
  return {
    root: card(
      project ? `Logs of ${project}` : 'Logs',
      tools,
      lines.root,
      html('footer', { class: 'pager' }, lines.note),
    ),
    update,
    close,
  };
}

/** The latest lines, of which the last that match the search are drawn. */
class Lines {
  constructor() {
    /** @type {Entry[]} */
    this.entries = [];
    this.note = html('span');
    this.search = searchBox('Search logs', () => {
      this.entries.forEach((entry) => delete entry.element);
      this.draw();
    });
    /** @type {HTMLInputElement} */
    this.follows = html('input', {
      type: 'checkbox',
      checked: true,
      change: () => this.follows.checked && this.draw(),
    });
    this.root = html('div', {
      class: 'log',
      role: 'log',
      'aria-live': 'off',
      'aria-label': 'Log lines',
      tabindex: 0,
      scroll: () => this.scrolled(),
    });
    this.drawnAt = 0;
  }

  /** Scrolling back stops the following, so that what is being read stays put. */
  scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.root;
    if (scrollTop < this.drawnAt - 4 && scrollHeight - scrollTop - clientHeight > 4) {
      this.follows.checked = false;
    }
  }

  /**
   * @param {string[]} lines
   * @param {boolean} afresh
   */
  add(lines, afresh) {
    const more = lines.slice(-KEPT_LINES).map((json) => {
      /** @type {LogLine} */
      const line = JSON.parse(json);
      const text = line.stream === 'reeve' ? line.message : line.raw.replace(ESCAPES, '');
      return {
        line: { ...line, raw: '', message: '' },
        text: text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text,
      };
    });
    this.entries = (afresh ? [] : this.entries).concat(more).slice(-KEPT_LINES);
    if (this.follows.checked) {
      this.draw();
    }
  }

  draw() {
    const wanted = this.search.value;
    const pattern = new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, 'i');
    const matching = wanted ? this.entries.filter(({ text }) => pattern.test(text)) : this.entries;
    const shown = matching
      .slice(-SHOWN_LINES)
      .map((entry) => (entry.element ??= describe(entry, wanted ? pattern : null)));
    // Lines that stay are not touched, which keeps a selection in them.
    const staying = new Set(shown);
    Array.from(this.root.children).forEach(
      (child) => staying.has(/** @type {HTMLElement} */ (child)) || child.remove(),
    );
    this.root.append(...shown.filter((element) => !element.parentNode));
    this.root.scrollTop = this.root.scrollHeight;
    this.drawnAt = this.root.scrollTop;
    const some = matching.length > SHOWN_LINES ? `The last ${SHOWN_LINES} of ` : '';
    setText(
      this.note,
      `${some}${matching.length} ${wanted ? `that match, among the last ${this.entries.length} ` : ''}lines`,
    );
  }
}

/**
 * @param {Entry} entry
 * @param {RegExp | null} pattern
 */
function describe({ line, text }, pattern) {
  const parts = pattern
    ? text.split(pattern).map((part, index) => (index % 2 === 1 ? html('mark', {}, part) : part))
    : [text];
  return html(
    'p',
    { class: line.level },
    html('time', {}, moment(line.time)),
    html('b', {}, line.source),
    html('span', {}, ...parts),
  );
}
