// What is known of the services, kept up to date by polling.

import * as api from './api.js';

export const SAMPLES = 60;
const KEPT_EVENTS = 1000;
const GRAPH_LIFETIME_MS = 10000;

/** @typedef {{key: string, now: Instance, cpu: number[], memory: number[]}} Watched `cpu` is in cores */

export class World {
  /** @param {Scope} scope */
  constructor(scope) {
    this.scope = scope;
    /** @type {Map<string, Watched>} */
    this.instances = new Map();
    /** @type {Dependencies[]} */
    this.dependencies = [];
    /** @type {string[]} */
    this.alerts = [];
    /** @type {Happening[]} the oldest first */
    this.events = [];
    this.sampledAt = 0;
    this.graphAt = -Infinity;
  }

  async refresh() {
    /** @type {Status} */
    const status = await api.get('/v1/status');
    const before = this.instances;
    this.sample(status.services, performance.now());
    this.alerts = status.alerts;
    const same =
      before.size === this.instances.size && status.services.every((instance) => before.has(keyOf(instance)));
    if (!same || this.sampledAt - this.graphAt > GRAPH_LIFETIME_MS) {
      /** @type {{services: Dependencies[]}} */
      const graph = await api.get('/v1/dependencies');
      this.dependencies = graph.services;
      this.graphAt = this.sampledAt;
    }
    // The last few, and not all since the cursor: a page that has slept for a day must not fetch a day's events.
    const newest = (await api.events({ tail: 1 })).pop();
    const known = this.events[this.events.length - 1]?.cursor ?? -Infinity;
    if (newest && newest.cursor !== known) {
      const goesOn = newest.cursor > known && newest.cursor - known < KEPT_EVENTS;
      const latest = await api.events(goesOn ? { after: known } : { tail: KEPT_EVENTS });
      this.events = (goesOn ? this.events.concat(latest) : latest).slice(-KEPT_EVENTS);
    }
  }

  /**
   * @param {Instance[]} instances
   * @param {number} time
   */
  sample(instances, time) {
    const seconds = (time - this.sampledAt) / 1000;
    this.instances = new Map(
      instances.map((now) => {
        const key = keyOf(now);
        const watched = this.instances.get(key);
        const last = watched?.now;
        const used = (now.cpu_seconds ?? 0) - (last?.pid === now.pid ? (last.cpu_seconds ?? Infinity) : 0);
        const cpu = watched ? [...watched.cpu, Math.max(0, used) / seconds].slice(-SAMPLES) : [];
        const memory = [...(watched?.memory ?? []), now.memory_bytes ?? 0].slice(-SAMPLES);
        return [key, { key, now, cpu, memory }];
      }),
    );
    this.sampledAt = time;
  }

  projects() {
    return [...new Set(this.of('').map((watched) => watched.now.project))].sort();
  }

  /** @param {string} project empty for all */
  of(project) {
    return [...this.instances.values()].filter((watched) => !project || watched.now.project === project);
  }

  /** @param {string} project empty for all */
  graphOf(project) {
    return this.dependencies.filter((service) => !project || service.project === project);
  }
}

/** @param {Instance} instance */
function keyOf(instance) {
  return `${instance.project}/${instance.name}#${instance.replica}`;
}
