// Follows the logs of a project or of one service.

import * as api from './api.js';
import { card, html, searchBox, setOptions, setText } from './dom.js';
import { displayState, errorMessage, formatTime, humanise, toneOf } from './format.js';
import { linkTo } from './router.js';

const KEPT_LINES = 5000;
const SHOWN_LINES = 500;
const MAX_CHARACTERS = 4000;
const DRAW_PAUSE_MS = 100;
const RETRY_PAUSE_MS = 2000;
const MAX_LAG_MS = 3000;

/** ANSI colour and control sequences. */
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
 * @param {import('./store.js').Store} store
 * @param {ViewParams} params
 * @param {import('./actions.js').Actions} actions
 * @returns {View}
 */
export function logsView(store, params, actions) {
  const project = params.project || (store.projects()[0] ?? '');
  const lines = new LogBuffer();
  let stream = new AbortController();
  const services = html('select', { id: 'service', 'aria-label': 'Service' });
  services.addEventListener('change', () =>
    location.assign(linkTo({ view: 'logs', project, service: services.value })),
  );
  const level = html('select', {
    'aria-label': 'Level',
    change: () => {
      lines.followBox.checked = true;
      follow();
    },
  });
  setOptions(level, LEVELS, '');
  const state = html('span');

  /** A hidden tab disconnects, because a browser allows few connections per host. Each stream restarts at the tail. */
  async function follow() {
    stream.abort();
    stream = new AbortController();
    const { signal } = stream;
    while (project && !document.hidden && !signal.aborted) {
      const sources = store
        .instancesOf(project)
        .filter(({ instance }) => !params.service || instance.name === params.service).length;
      const query = {
        service: params.service,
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
   * If the log is written faster than it can be read, this disconnects so that the caller can skip to the end.
   * @param {string} path
   * @param {api.Query} query
   * @param {AbortSignal} signal
   */
  async function read(path, query, signal) {
    const lagging = new AbortController();
    signal.addEventListener('abort', () => lagging.abort(), { signal: lagging.signal });
    /** @param {string[]} more */
    const onLines = (more) => {
      if (!signal.aborted && !lines.add(more)) {
        lagging.abort();
      }
    };
    try {
      await api.stream(path, query, onLines, lagging.signal);
    } catch (failure) {
      if (!lagging.signal.aborted) {
        setText(lines.footer, errorMessage(failure));
      }
    }
    lines.skipped = lagging.signal.aborted && !signal.aborted;
    lagging.abort();
  }

  function update() {
    const first = store.projects()[0];
    if (!project && first) {
      location.replace(linkTo({ ...params, project: first }));
    }
    const all = store.instancesOf(project).map(({ instance }) => instance);
    const names = [...new Set(['', ...all.map((instance) => instance.name).sort(), params.service])];
    /** @type {[string, string][]} */
    const options = names.map((name) => [name, name || 'All services']);
    setOptions(services, options, params.service);
    const condition = all.filter((instance) => instance.name === params.service).map(displayState)[0];
    state.className = condition ? `badge ${toneOf(condition)}` : '';
    setText(state, humanise(condition ?? ''));
  }

  function close() {
    stream.abort();
    document.removeEventListener('visibilitychange', follow);
  }

  document.addEventListener('visibilitychange', follow);
  setText(lines.footer, project ? '' : 'No project is up.');
  follow();
  const tools = [
    state,
    params.service && actions.buttons(project, params.service),
    services,
    level,
    lines.search,
    html('label', {}, lines.followBox, 'Follow'),
  ];
  const footer = html('footer', { class: 'pager' }, lines.footer);
  return { root: card(project ? `Logs of ${project}` : 'Logs', tools, lines.root, footer), update, close };
}

/** Buffers the latest lines, and draws the last ones that match the search. */
class LogBuffer {
  constructor() {
    /** @type {Entry[]} */
    this.entries = [];
    this.footer = html('span');
    this.search = searchBox('Search logs', () => {
      this.entries.forEach((entry) => delete entry.element);
      this.draw();
    });
    /** @type {HTMLInputElement} */
    this.followBox = html('input', {
      type: 'checkbox',
      checked: true,
      change: () => this.followBox.checked && this.draw(),
    });
    this.root = html('div', {
      class: 'log',
      role: 'log',
      'aria-live': 'off',
      'aria-label': 'Log lines',
      tabindex: 0,
      scroll: () => this.scrolled(),
    });
    this.lastScrollTop = 0;
    this.drawDue = false;
    this.skipped = false;
    /** @type {{count: number, minAge: number} | null} null until the stream's first response */
    this.stream = null;
  }

  /** The current lines stay visible until the next stream responds. */
  restart() {
    this.stream = null;
  }

  /** Scrolling up turns off following, so that the text does not move while it is read. */
  scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.root;
    if (scrollTop < this.lastScrollTop - 4 && scrollHeight - scrollTop - clientHeight > 4) {
      this.followBox.checked = false;
    }
  }

  /**
   * @param {string[]} lines
   * @returns {boolean} false if the stream is falling behind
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
    this.entries = (this.stream ? this.entries : []).concat(more).slice(-KEPT_LINES);
    if (!this.drawDue) {
      this.drawDue = true;
      setTimeout(() => {
        this.drawDue = false;
        if (this.followBox.checked) {
          this.draw();
        }
      }, DRAW_PAUSE_MS);
    }
    // Lag is measured against the smallest age so far, because the browser's and the host's clocks may differ.
    const newest = more[more.length - 1];
    const age = newest ? Date.now() - Date.parse(newest.line.time) : Infinity;
    this.stream = {
      count: (this.stream?.count ?? 0) + lines.length,
      minAge: Math.min(age, this.stream?.minAge ?? age),
    };
    return !newest || this.stream.count < KEPT_LINES || age - this.stream.minAge < MAX_LAG_MS;
  }

  draw() {
    const wanted = this.search.value;
    const pattern = new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, 'i');
    const matching = wanted ? this.entries.filter(({ text }) => pattern.test(text)) : this.entries;
    const shown = matching
      .slice(-SHOWN_LINES)
      .map((entry) => (entry.element ??= renderLine(entry, wanted ? pattern : null)));
    // Leaves the remaining lines in place, which preserves a selection in them.
    const staying = new Set(shown);
    Array.from(this.root.children).forEach(
      (child) => staying.has(/** @type {HTMLElement} */ (child)) || child.remove(),
    );
    this.root.append(...shown.filter((element) => !element.parentNode));
    this.root.scrollTop = this.root.scrollHeight;
    this.lastScrollTop = this.root.scrollTop;
    const some = matching.length > SHOWN_LINES ? `The last ${SHOWN_LINES} of ` : '';
    const among = wanted ? `that match, among the last ${this.entries.length} ` : '';
    const skipped = this.skipped ? '. They come too fast, so some are skipped' : '';
    setText(this.footer, `${some}${matching.length} ${among}lines${skipped}`);
  }
}

/**
 * @param {Entry} entry
 * @param {RegExp | null} pattern
 */
function renderLine({ line, text }, pattern) {
  const parts = pattern
    ? text.split(pattern).map((part, index) => (index % 2 === 1 ? html('mark', {}, part) : part))
    : [text];
  const time = html('time', {}, formatTime(line.time));
  return html('p', { class: line.level }, time, html('b', {}, line.source), html('span', {}, ...parts));
}
