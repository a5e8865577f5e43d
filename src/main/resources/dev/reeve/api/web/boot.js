// Shows each project's latest boot as a timeline.

import * as api from './api.js';
import { card, html } from './dom.js';
import { formatDuration, formatTime, humanise, toneOf } from './format.js';
import { Pager } from './pager.js';
import { logsLink } from './router.js';
import { timelineOf } from './timeline.js';

/** The search for a boot first fetches as many events as one boot usually emits, and then at most MAX_EVENTS. */
const EVENTS_PER_INSTANCE = 6;
const MAX_EVENTS = 20000;

/** @typedef {import('./timeline.js').Lane} Lane */

/**
 * @param {import('./store.js').Store} store
 * @param {ViewParams} params
 * @returns {View}
 */
export function bootView(store, params) {
  const root = html('div');
  /** @type {Map<string, Chart>} */
  const charts = new Map();
  const empty = card('Boot', [], html('p', { class: 'pager' }, 'No project is up.'));

  async function update() {
    const projects = store.projects().filter((project) => !params.project || project === params.project);
    const shown = projects.map((project) => charts.get(project) ?? new Chart(store, project));
    if (shown.length !== charts.size || projects.some((project) => !charts.has(project)) || !root.hasChildNodes()) {
      charts.clear();
      shown.forEach((chart) => charts.set(chart.project, chart));
      root.replaceChildren(...(shown.length > 0 ? shown.map((chart) => chart.root) : [empty]));
    }
    for (const chart of shown) {
      await chart.update();
    }
  }

  return { root, update };
}

class Chart {
  /**
   * @param {import('./store.js').Store} store
   * @param {string} project
   */
  constructor(store, project) {
    this.store = store;
    this.project = project;
    /** @type {ReeveEvent[] | null} */
    this.events = null;
    this.drawn = '';
    this.summary = html('p', { class: 'faint' });
    this.lanes = html('ol', { class: 'lanes' });
    this.pager = new Pager(() => this.draw());
    this.onlyCritical = html('input', { type: 'checkbox', change: () => this.draw() });
    const choice = html('label', {}, this.onlyCritical, 'Only the critical path');
    this.root = card(project, [this.summary, choice], this.lanes, this.pager.root);
  }

  async update() {
    const { project } = this;
    const newest = this.store.events.filter((event) => event.project === project).pop()?.cursor ?? 0;
    const known = this.events?.[this.events.length - 1]?.cursor;
    if (known === undefined) {
      const tail = EVENTS_PER_INSTANCE * this.store.instancesOf(project).length + 100;
      const recent = await api.events({ project, tail });
      this.events = recent.some((event) => event.type === 'boot_started')
        ? recent
        : await api.events({ project, tail: MAX_EVENTS });
    } else if (newest > known) {
      const more = await api.events({ project, after: known });
      this.events = (this.events ?? [])
        .concat(more.filter((event) => event.cursor > (this.events?.[this.events.length - 1]?.cursor ?? 0)))
        .slice(-MAX_EVENTS);
    }
    this.draw();
  }

  draw() {
    const timeline = timelineOf(this.events ?? [], this.store.dependenciesOf(this.project), Date.now());
    const lanes = (timeline?.lanes ?? []).filter((lane) => lane.critical || !this.onlyCritical.checked);
    const shown = this.pager.slice(lanes, `No boot was found in the last ${MAX_EVENTS} events.`);
    const bars = shown.map((lane) => [lane.name, lane.segments]);
    const drawn = JSON.stringify([timeline?.seconds, timeline?.complete, bars]);
    if (timeline && drawn !== this.drawn) {
      this.drawn = drawn;
      const outcome = timeline.complete
        ? `ready after ${formatDuration(timeline.seconds)}`
        : 'not every service is ready';
      this.summary.textContent = `Boot began at ${formatTime(timeline.began)}; ${outcome}.`;
      this.lanes.replaceChildren(...shown.map((lane) => this.lane(lane, timeline.seconds)));
    }
  }

  /**
   * @param {Lane} lane
   * @param {number} seconds
   */
  lane(lane, seconds) {
    const bars = lane.segments
      .filter(({ from }) => from <= seconds)
      .map(({ state, from, to }) => {
        const bar = html('i', {
          class: `${toneOf(state)} ${state}`,
          title: `${humanise(state)} from ${formatDuration(from)} to ${formatDuration(to)}`,
        });
        bar.style.left = `${(98 * from) / seconds}%`;
        bar.style.width = `${(98 * (to - from)) / seconds + (to >= seconds ? 2 : 0)}%`;
        return bar;
      });
    return html(
      'li',
      { class: lane.critical ? 'critical' : '' },
      html('a', { href: logsLink(this.project, lane.name) }, lane.name),
      html('span', { class: 'track', 'aria-hidden': 'true' }, ...bars),
      html('small', {}, describeLane(lane)),
    );
  }
}

/** @param {Lane} lane */
function describeLane({ blockedBy, launchedAt, readyAt, segments }) {
  const state = segments[segments.length - 1]?.state ?? '';
  if (launchedAt === null) {
    return blockedBy && state === 'waiting' ? `waiting for ${blockedBy.name}` : humanise(state);
  }
  const waited = blockedBy ? `waited ${formatDuration(launchedAt)} for ${blockedBy.name}, then ` : '';
  if (readyAt === null) {
    return `${waited}is ${humanise(state)}`;
  }
  return `${waited}${state === 'completed' ? 'ran for' : 'ready in'} ${formatDuration(readyAt - launchedAt)}`;
}
