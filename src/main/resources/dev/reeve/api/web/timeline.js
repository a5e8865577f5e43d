// Reads from a project's events how its latest boot went, and what waited for what.

/** What becomes of an instance that has been ready for this long is no part of the boot. */
const SETTLED_SECONDS = 1;

/** @typedef {{state: string, from: number, to: number}} Stretch in seconds since the boot began */

/**
 * @typedef {object} Lane one service
 * @property {string} name
 * @property {Stretch[]} stretches
 * @property {number | null} launched
 * @property {number | null} arrived when it was ready, or as a job had completed
 * @property {Lane | null} awaited the dependency that was the last to let it go, or that still holds it
 * @property {boolean} critical whether the boot's end waited for it
 */

/**
 * @param {Happening[]} events one project's, the oldest first
 * @param {Dependencies[]} services
 * @param {number} now in milliseconds since the epoch
 * @returns {{began: string, seconds: number, complete: boolean, lanes: Lane[]} | null} null if no boot began among them
 */
export function timelineOf(events, services, now) {
  const start = events.map((event) => event.type).lastIndexOf('boot_started');
  const began = events[start]?.time;
  if (began === undefined) {
    return null;
  }
  const end = events.findIndex((event, index) => index > start && event.type === 'boot_complete');
  const changes = events.slice(start, end < 0 ? undefined : end).filter((event) => event.type === 'state_changed');
  /** @param {number} time */
  const since = (time) => Math.max(0, time - Date.parse(began)) / 1000;
  const jobs = new Set(
    services
      .flatMap((service) => service.depends_on)
      .filter(awaitsCompletion)
      .map((need) => need.service),
  );

  /** @type {Map<string, Lane>} */
  const lanes = new Map();
  /** @type {Map<string, number>} */
  const arrivals = new Map();
  for (const { service, replica, state, time } of changes) {
    const [instance, at] = [`${service}#${replica}`, since(Date.parse(time))];
    if (service !== null && state !== null && at - (arrivals.get(instance) ?? at) < SETTLED_SECONDS) {
      const lane = lanes.get(service) ?? {
        name: service,
        stretches: [],
        launched: null,
        arrived: null,
        awaited: null,
        critical: false,
      };
      lanes.set(service, lane);
      pass(lane, state, at, jobs.has(service));
      arrivals.set(instance, lane.arrived ?? Infinity);
    }
  }
  const seconds = Math.max(0.001, ...[...lanes.values()].map((lane) => endOf(lane, end < 0 ? since(now) : 0)));
  for (const lane of lanes.values()) {
    lane.stretches.forEach((stretch) => {
      stretch.to = Math.min(stretch.to, seconds);
    });
  }
  services.forEach((service) => findAwaited(service, lanes));
  const sorted = [...lanes.values()].sort(
    (one, other) => late(one.launched) - late(other.launched) || late(one.arrived) - late(other.arrived),
  );
  /** @type {Lane | null | undefined} */
  let link = [...sorted].sort((one, other) => late(one.arrived) - late(other.arrived)).pop();
  for (; link && !link.critical; link = link.awaited) {
    link.critical = true;
  }
  return { began, seconds, complete: end >= 0, lanes: sorted };
}

/**
 * How much of the scale a service needs. One that keeps crashing needs only its first try, or it would dwarf the rest.
 * @param {Lane} lane
 * @param {number} now
 */
function endOf({ arrived, stretches }, now) {
  const halted = stretches.find(({ state }) => !['waiting', 'starting', 'running'].includes(state));
  return arrived ?? halted?.from ?? (stretches.some(({ state }) => state === 'starting') ? now : 0);
}

/** @param {{condition: string}} need */
function awaitsCompletion(need) {
  return need.condition === 'service_completed_successfully';
}

/**
 * What has not happened sorts last.
 * @param {number | null} time
 */
function late(time) {
  return time ?? Number.MAX_SAFE_INTEGER;
}

/**
 * Of several replicas, the last to arrive counts.
 * @param {Lane} lane
 * @param {string} state
 * @param {number} time
 * @param {boolean} job
 */
function pass(lane, state, time, job) {
  const last = lane.stretches[lane.stretches.length - 1];
  const shown = job && state === 'running' ? 'starting' : state;
  if (last?.state !== shown) {
    if (last) {
      last.to = time;
    }
    lane.stretches.push({ state: shown, from: time, to: Infinity });
  }
  if (state !== 'waiting' && state !== 'stopped') {
    lane.launched ??= time;
  }
  lane.arrived = shown === 'running' || shown === 'completed' ? time : null;
}

/**
 * @param {Dependencies} service
 * @param {Map<string, Lane>} lanes
 */
function findAwaited(service, lanes) {
  const lane = lanes.get(service.name);
  let latest = -1;
  for (const need of service.depends_on) {
    const other = lanes.get(need.service);
    const met = late((need.condition === 'service_started' ? other?.launched : other?.arrived) ?? null);
    if (lane && other && met > latest) {
      latest = met;
      lane.awaited = other;
    }
  }
}
