// Shows each project's latest boot as a timeline.

import * as api from './api.js';
import { card, html } from './dom.js';
import { Pager } from './pager.js';
import { logsLink } from './place.js';
import { timelineOf } from './timeline.js';
import { duration, moment, spaced, toneOf } from './words.js';

/** How far back to look for a boot: first as many events as one makes, then as many as a browser takes at ease. */
const EVENTS_PER_INSTANCE = 6;
const MAX_EVENTS = 20000;

/** @typedef {import('./timeline.js').Lane} Lane */

/**
 * @param {import('./world.js').World} world
 * @param {Place} place
 * @returns {View}
 */
export function bootView(world, place) {
  const root = html('div');
  /** @type {Map<string, Chart>} */
  const charts = new Map();
  const none = card('Boot', [], html('p', { class: 'pager' }, 'No project is up.'));

  async function update() {
    const projects = world.projects().filter((project) => !place.project || project === place.project);
    const shown = projects.map((project) => charts.get(project) ?? new Chart(world, project));
    if (shown.length !== charts.size || projects.some((project) => !charts.has(project)) || !root.hasChildNodes()) {
      charts.clear();
      shown.forEach((chart) => charts.set(chart.project, chart));
      root.replaceChildren(...(shown.length > 0 ? shown.map((chart) => chart.root) : [none]));
    }
    for (const chart of shown) {
      await chart.update();
    }
  }

  return { root, update };
}

class Chart {
  /**
   * @param {import('./world.js').World} world
   * @param {string} project
   */
  constructor(world, project) {
    this.world = world;
    this.project = project;
    /** @type {Happening[] | null} */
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
    const newest = this.world.events.filter((event) => event.project === project).pop()?.cursor ?? 0;
    const known = this.events?.[this.events.length - 1]?.cursor;
    if (known === undefined) {
      const few = await api.events({ project, tail: EVENTS_PER_INSTANCE * this.world.of(project).length + 100 });
      this.events = few.some((event) => event.type === 'boot_started')
        ? few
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
    const timeline = timelineOf(this.events ?? [], this.world.graphOf(this.project), Date.now());
    const lanes = (timeline?.lanes ?? []).filter((lane) => lane.critical || !this.onlyCritical.checked);
    const shown = this.pager.cut(lanes, `Its boot is not among its last ${MAX_EVENTS} events.`);
    const drawn = JSON.stringify([
      timeline?.seconds,
      timeline?.complete,
      shown.map((lane) => [lane.name, lane.stretches]),
    ]);
    if (timeline && drawn !== this.drawn) {
      this.drawn = drawn;
      const outcome = timeline.complete ? `all was ready after ${duration(timeline.seconds)}` : 'not all is ready';
      this.summary.textContent = `Boot began at ${moment(timeline.began)}; ${outcome}.`;
      this.lanes.replaceChildren(...shown.map((lane) => this.lane(lane, timeline.seconds)));
    }
  }

  /**
   * @param {Lane} lane
   * @param {number} seconds
   */
  lane(lane, seconds) {
    const bars = lane.stretches
      .filter(({ from }) => from <= seconds)
      .map(({ state, from, to }) => {
        const bar = html('i', {
          class: `${toneOf(state)} ${state}`,
          title: `${spaced(state)} from ${duration(from)} to ${duration(to)}`,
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
      html('small', {}, story(lane)),
    );
  }
}

/** @param {Lane} lane */
function story({ awaited, launched, arrived, stretches }) {
  const state = stretches[stretches.length - 1]?.state ?? '';
  if (launched === null) {
    return awaited && state === 'waiting' ? `still waits for ${awaited.name}` : spaced(state);
  }
  const waited = awaited ? `waited ${duration(launched)} for ${awaited.name}, then ` : '';
  return (
    waited +
    (arrived === null
      ? `is ${spaced(state)}`
      : `${state === 'completed' ? 'ran for' : 'ready in'} ${duration(arrived - launched)}`)
  );
}
