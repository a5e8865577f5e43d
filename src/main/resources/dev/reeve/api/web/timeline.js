// Derives the timeline of a project's latest boot from its events, including which service waited for which.

/** Once an instance has been ready for this long, its later changes are not part of the boot. */
const SETTLED_SECONDS = 1;

/** @typedef {{state: string, from: number, to: number}} Segment in seconds since the boot began */

/**
 * @typedef {object} Lane one service
 * @property {string} name
 * @property {Segment[]} segments
 * @property {number | null} launchedAt
 * @property {number | null} readyAt when it became ready or, for a job, completed
 * @property {Lane | null} blockedBy the dependency that was satisfied last, or that still blocks it
 * @property {boolean} critical whether it is on the critical path
 */

/**
 * @param {ReeveEvent[]} events one project's, the oldest first
 * @param {Dependencies[]} services
 * @param {number} now in milliseconds since the epoch
 * @returns {{began: string, seconds: number, complete: boolean, lanes: Lane[]} | null} null if they contain no boot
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
  const needs = services.flatMap((service) => service.depends_on);
  const awaited = needs.filter((need) => need.condition === 'service_completed_successfully');
  const jobs = new Set(awaited.map((need) => need.service));

  /** @type {Map<string, Lane>} */
  const lanes = new Map();
  /** @type {Map<string, number>} */
  const readyTimes = new Map();
  for (const { service, replica, state, time } of changes) {
    const [instance, at] = [`${service}#${replica}`, since(Date.parse(time))];
    if (service !== null && state !== null && at - (readyTimes.get(instance) ?? at) < SETTLED_SECONDS) {
      const lane = lanes.get(service) ?? {
        name: service,
        segments: [],
        launchedAt: null,
        readyAt: null,
        blockedBy: null,
        critical: false,
      };
      lanes.set(service, lane);
      applyState(lane, state, at, jobs.has(service));
      readyTimes.set(instance, lane.readyAt ?? Infinity);
    }
  }
  const seconds = Math.max(0.001, ...[...lanes.values()].map((lane) => endOf(lane, end < 0 ? since(now) : 0)));
  for (const lane of lanes.values()) {
    lane.segments.forEach((segment) => {
      segment.to = Math.min(segment.to, seconds);
    });
  }
  services.forEach((service) => findBlocker(service, lanes));
  const sorted = [...lanes.values()].sort(
    (a, b) => nullsLast(a.launchedAt) - nullsLast(b.launchedAt) || nullsLast(a.readyAt) - nullsLast(b.readyAt),
  );
  /** @type {Lane | null | undefined} */
  let link = [...sorted].sort((a, b) => nullsLast(a.readyAt) - nullsLast(b.readyAt)).pop();
  for (; link && !link.critical; link = link.blockedBy) {
    link.critical = true;
  }
  return { began, seconds, complete: end >= 0, lanes: sorted };
}

/**
 * Returns the time span that a service needs. One that keeps crashing counts only its first try, or it would dominate.
 * @param {Lane} lane
 * @param {number} now
 */
function endOf({ readyAt, segments }, now) {
  const halted = segments.find(({ state }) => !['waiting', 'starting', 'running'].includes(state));
  return readyAt ?? halted?.from ?? (segments.some(({ state }) => state === 'starting') ? now : 0);
}

/**
 * Makes null, which means "not yet", sort last.
 * @param {number | null} time
 */
function nullsLast(time) {
  return time ?? Number.MAX_SAFE_INTEGER;
}

/**
 * With several replicas, the last one to become ready counts.
 * @param {Lane} lane
 * @param {string} state
 * @param {number} time
 * @param {boolean} job
 */
function applyState(lane, state, time, job) {
  const last = lane.segments[lane.segments.length - 1];
  const shown = job && state === 'running' ? 'starting' : state;
  if (last?.state !== shown) {
    if (last) {
      last.to = time;
    }
    lane.segments.push({ state: shown, from: time, to: Infinity });
  }
  if (state !== 'waiting' && state !== 'stopped') {
    lane.launchedAt ??= time;
  }
  lane.readyAt = shown === 'running' || shown === 'completed' ? time : null;
}

/**
 * @param {Dependencies} service
 * @param {Map<string, Lane>} lanes
 */
function findBlocker(service, lanes) {
  const lane = lanes.get(service.name);
  let latest = -1;
  for (const need of service.depends_on) {
    const dependency = lanes.get(need.service);
    const metAt = need.condition === 'service_started' ? dependency?.launchedAt : dependency?.readyAt;
    const met = nullsLast(metAt ?? null);
    if (lane && dependency && met > latest) {
      latest = met;
      lane.blockedBy = dependency;
    }
  }
}
