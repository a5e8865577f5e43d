// The first view: the graph, and the table of instances.

import { card, html, searchBox, setAttribute, setChildren, setText, svg } from './dom.js';
import { Graph } from './graph.js';
import { Pager } from './pager.js';
import { logsLink } from './place.js';
import { bytes, conditionOf, duration, label, spaced, TONES, toneOf } from './words.js';
import { SAMPLES } from './world.js';

/** @typedef {import('./world.js').Watched} Watched */

/** A sparkline's top is never below these, so that an idle service's noise looks like none. */
const LEAST_CPU_SCALE = 0.05;
const LEAST_MEMORY_SCALE = 1 << 20;

const NAMES = new Intl.Collator(undefined, { numeric: true });

/** @type {[string, (watched: Watched) => number][]} each column, and what it sorts by, least first */
const COLUMNS = [
  ['Service', () => 0],
  ['State', ({ now }) => TONES.indexOf(toneOf(conditionOf(now)))],
  ['CPU', ({ cpu }) => -(cpu[cpu.length - 1] ?? 0)],
  ['Memory', ({ now }) => -(now.memory_bytes ?? 0)],
  ['Uptime', ({ now }) => now.uptime_seconds ?? Number.MAX_SAFE_INTEGER],
  ['Restarts', ({ now }) => -now.restarts],
];

/**
 * @param {import('./world.js').World} world
 * @param {Place} place
 * @param {import('./actions.js').Actions} actions
 * @returns {View}
 */
export function servicesView(world, place, actions) {
  /** @type {Map<string, Row>} */
  let rows = new Map();
  let sortedBy = 0;
  const graph = new Graph();
  const pager = new Pager(update);
  const search = searchBox('Filter services', () => {
    pager.page = 0;
    update();
  });
  const headings = COLUMNS.map(([name], index) =>
    html(
      'th',
      { scope: 'col' },
      html(
        'button',
        {
          click: () => {
            sortedBy = index;
            update();
          },
        },
        name,
      ),
    ),
  );
  const body = html('tbody');
  const head = html(
    'thead',
    {},
    html('tr', {}, ...headings, html('th', { scope: 'col' }, html('span', { class: 'unseen' }, 'Actions'))),
  );
  const graphCard = card('Dependencies', [graph.caption], graph.root);

  function update() {
    const all = world.of(place.project);
    const several = !place.project && world.projects().length > 1;
    graphCard.hidden = !graph.update(
      world.graphOf(place.project),
      all.map((watched) => watched.now),
      several,
    );
    const words = search.value.toLowerCase().split(/\s+/);
    const rank = COLUMNS[sortedBy]?.[1] ?? (() => 0);
    const matching = all
      .filter(({ key, now }) =>
        words.every((word) =>
          `${key} ${spaced(conditionOf(now))} ${now.runtime} ${now.node ?? ''}`.toLowerCase().includes(word),
        ),
      )
      .sort((one, other) => rank(one) - rank(other) || NAMES.compare(one.key, other.key));
    const shown = pager.cut(
      matching,
      all.length === 0 ? 'No service is up. Start some with `reeve up`.' : 'No service matches.',
    );
    rows = new Map(
      shown.map((watched) => [
        watched.key,
        (rows.get(watched.key) ?? new Row(watched.now, actions)).show(watched, several),
      ]),
    );
    setChildren(
      body,
      [...rows.values()].map((row) => row.root),
    );
    headings.forEach((heading, index) => setAttribute(heading, 'aria-sort', index === sortedBy ? 'other' : 'none'));
  }

  return {
    root: html(
      'div',
      {},
      graphCard,
      card('Services', [search], html('table', { class: 'services' }, head, body), pager.root),
    ),
    update,
  };
}

class Row {
  /**
   * @param {Instance} instance
   * @param {import('./actions.js').Actions} actions
   */
  constructor(instance, actions) {
    this.name = html('a', { href: logsLink(instance.project, instance.name) });
    this.kind = html('small');
    this.state = html('span');
    this.detail = html('small');
    this.cpu = new Sparkline('CPU');
    this.memory = new Sparkline('Memory');
    this.uptime = html('td', { 'data-label': 'Uptime' });
    this.restarts = html('td', { 'data-label': 'Restarts' });
    this.root = html(
      'tr',
      {},
      html('th', { scope: 'row' }, this.name, this.kind),
      html('td', {}, this.state, this.detail),
      this.cpu.root,
      this.memory.root,
      this.uptime,
      this.restarts,
      html('td', {}, actions.buttons(instance.project, instance.name)),
    );
  }

  /**
   * @param {Watched} watched
   * @param {boolean} withProject
   */
  show({ now, cpu, memory }, withProject) {
    const load = cpu[cpu.length - 1];
    setText(this.name, (withProject ? `${now.project}/` : '') + label(now.name, now.replica));
    setText(this.kind, now.runtime + (now.node ? ` on ${now.node}` : ''));
    setText(this.state, spaced(conditionOf(now)) + (now.health === 'healthy' ? ', healthy' : ''));
    setAttribute(this.state, 'class', `badge ${toneOf(conditionOf(now))}`);
    const lost = now.lost_log_bytes > 0 && `${bytes(now.lost_log_bytes)} of logs lost`;
    setText(this.detail, [now.reason, now.unenforced_limits, ...now.warnings, lost].filter((text) => text).join('; '));
    this.cpu.show(
      cpu,
      LEAST_CPU_SCALE,
      now.cpu_seconds === null || load === undefined ? '' : `${(load * 100).toFixed(1)}%`,
    );
    this.memory.show(memory, LEAST_MEMORY_SCALE, now.memory_bytes === null ? '' : bytes(now.memory_bytes));
    setText(this.uptime, now.uptime_seconds === null ? '–' : duration(now.uptime_seconds));
    setText(this.restarts, String(now.restarts));
    return this;
  }
}

class Sparkline {
  /** @param {string} name */
  constructor(name) {
    this.line = svg('polyline');
    this.area = svg('polygon');
    this.value = html('span');
    const picture = svg(
      'svg',
      { viewBox: `0 -1 ${SAMPLES - 1} 22`, preserveAspectRatio: 'none', 'aria-hidden': 'true' },
      this.area,
      this.line,
    );
    this.root = html('td', { 'data-label': name }, html('div', { class: 'spark' }, this.value, picture));
  }

  /**
   * @param {number[]} samples the newest last
   * @param {number} leastScale
   * @param {string} value empty if there is none
   */
  show(samples, leastScale, value) {
    const top = Math.max(leastScale, ...samples) * 1.15;
    const first = SAMPLES - samples.length;
    const points = samples
      .map((sample, index) => `${first + index},${(20 - (20 * sample) / top).toFixed(1)}`)
      .join(' ');
    setAttribute(this.line, 'points', points);
    setAttribute(this.area, 'points', `${first},20 ${points} ${SAMPLES - 1},20`);
    setText(this.value, value || '–');
  }
}
