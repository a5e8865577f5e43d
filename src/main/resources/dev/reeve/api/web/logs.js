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
const MAX_LAG_MS = 3000;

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
  const level = html('select', {
    'aria-label': 'Level',
    change: () => {
      lines.follows.checked = true;
      follow();
    },
  });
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
      lines.restart();
      await read(`/v1/projects/${encodeURIComponent(project)}/logs`, query, signal);
      await new Promise((resolve) => setTimeout(resolve, lines.skipped ? 0 : RETRY_PAUSE_MS));
    }
  }

  /**
   * It hangs up on a log that is written faster than it can be read, to begin at its end again.
   * @param {string} path
   * @param {api.Query} query
   * @param {AbortSignal} signal
   */
  async function read(path, query, signal) {
    const behind = new AbortController();
    signal.addEventListener('abort', () => behind.abort(), { signal: behind.signal });
    try {
      await api.stream(
        path,
        query,
        (more) => {
          if (!signal.aborted && !lines.add(more)) {
            behind.abort();
          }
        },
        behind.signal,
      );
    } catch (failure) {
      if (!behind.signal.aborted) {
        setText(lines.note, explain(failure));
      }
    }
    lines.skipped = behind.signal.aborted && !signal.aborted;
    behind.abort();
  }

  function update() {
    const first = world.projects()[0];
    if (!project && first) {
      location.replace(linkTo({ ...place, project: first }));
    }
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
    this.drawDue = false;
    this.skipped = false;
    /** @type {{count: number, leastAge: number} | null} null until a reading has its first answer */
    this.reading = null;
  }

  /** What is shown stays until the next reading answers. */
  restart() {
    this.reading = null;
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
   * @returns {boolean} whether the reading keeps up
   */
  add(lines) {
    const more = lines.slice(-KEPT_LINES).map((json) => {
      /** @type {LogLine} */
      const line = JSON.parse(json);
      const text = line.stream === 'reeve' ? line.message : line.raw.replace(ESCAPES, '');
      return {
        line: { ...line, raw: '', message: '' },
        text: text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text,
      };
    });
    this.entries = (this.reading ? this.entries : []).concat(more).slice(-KEPT_LINES);
    if (!this.drawDue) {
      this.drawDue = true;
      setTimeout(() => {
        this.drawDue = false;
        if (this.follows.checked) {
          this.draw();
        }
      }, DRAW_PAUSE_MS);
    }
    // Against the least age so far, since the two clocks may differ.
    const newest = more[more.length - 1];
    const age = newest ? Date.now() - Date.parse(newest.line.time) : Infinity;
    this.reading = {
      count: (this.reading?.count ?? 0) + lines.length,
      leastAge: Math.min(age, this.reading?.leastAge ?? age),
    };
    return !newest || this.reading.count < KEPT_LINES || age - this.reading.leastAge < MAX_LAG_MS;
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
      `${some}${matching.length} ${wanted ? `that match, among the last ${this.entries.length} ` : ''}lines${this.skipped ? '. They come too fast, so some are skipped' : ''}`,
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
