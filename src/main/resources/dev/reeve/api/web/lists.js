// The views that are one plain table: events, nodes, routes and volumes.

import * as api from './api.js';
import { card, html, searchBox } from './dom.js';
import { Pager } from './pager.js';
import { bytes, label, moment, spaced, toneOf } from './words.js';

/** Volumes are asked of every node, and seldom change. */
const VOLUMES_LIFETIME_MS = 10000;

/** @typedef {import('./world.js').World} World */
/** @typedef {string | {state: string}} Cell */

/**
 * @param {string} title
 * @param {string[]} headings
 * @param {string} none
 * @param {() => Promise<Cell[][]>} load
 * @returns {View}
 */
function listView(title, headings, none, load) {
  /** @type {Cell[][]} */
  let rows = [];
  let drawn = '';
  const body = html('tbody');
  const pager = new Pager(draw);
  const search = searchBox(`Filter ${title.toLowerCase()}`, draw);

  function draw() {
    const wanted = search.value.toLowerCase();
    const matching = rows.filter((row) => row.map(textOf).join(' ').toLowerCase().includes(wanted));
    const shown = pager.cut(matching, rows.length === 0 ? none : 'Nothing matches.');
    if (drawn !== JSON.stringify(shown)) {
      drawn = JSON.stringify(shown);
      body.replaceChildren(
        ...shown.map((row) =>
          html(
            'tr',
            {},
            ...row.map((cell, index) =>
              html(
                'td',
                { 'data-label': headings[index] ?? '' },
                typeof cell === 'string' ? cell : html('span', { class: `badge ${toneOf(cell.state)}` }, textOf(cell)),
              ),
            ),
          ),
        ),
      );
    }
  }

  const head = html('thead', {}, html('tr', {}, ...headings.map((heading) => html('th', { scope: 'col' }, heading))));
  return {
    root: card(title, [search], html('table', { class: 'list' }, head, body), pager.root),
    async update() {
      rows = await load();
      draw();
    },
  };
}

/** @param {Cell} cell */
function textOf(cell) {
  return typeof cell === 'string' ? cell : spaced(cell.state);
}

/**
 * @param {Place} place
 * @returns {(item: {project: string | null}) => boolean}
 */
function within(place) {
  return (item) => !place.project || item.project === null || item.project === place.project;
}

/**
 * @param {World} world
 * @param {Place} place
 */
export function eventsView(world, place) {
  return listView('Events', ['Time', 'Subject', 'Kind', 'What happened'], 'Nothing has happened.', async () =>
    world.events
      .filter(within(place))
      .reverse()
      .map((event) => [
        moment(event.time),
        [event.project, event.service && label(event.service, event.replica)].filter((name) => name).join('/') +
          (event.node ? ` on ${event.node}` : ''),
        event.state === null
          ? spaced(event.type)
          : { state: (event.type === 'health_changed' && event.health) || event.state },
        event.message,
      ]),
  );
}

export function nodesView() {
  const headings = [
    'Node',
    'State',
    'Instances',
    'Memory allocated',
    'Address',
    'Runtimes',
    'Labels',
    'Version',
    'Detail',
  ];
  return listView('Nodes', headings, 'No node has joined. See `reeve node token`.', async () => {
    /** @type {{nodes: FleetNode[]}} */
    const { nodes } = await api.get('/v1/nodes');
    return nodes.map((node) => [
      node.name,
      { state: node.draining && node.state === 'ready' ? 'draining' : node.state },
      String(node.instances),
      `${bytes(node.allocated_bytes)} of ${bytes(node.allocatable_bytes)}`,
      node.address ?? '',
      node.runtimes.join(', '),
      Object.entries(node.labels)
        .map(([name, value]) => `${name}=${value}`)
        .join(', '),
      node.version ?? '',
      node.reason ?? '',
    ]);
  });
}

/**
 * @param {World} _world
 * @param {Place} place
 */
export function routesView(_world, place) {
  const headings = ['Route', 'State', 'Via', 'Devices', 'Next change', 'Sent', 'Received', 'Detail'];
  return listView('Routes', headings, 'No project has routes.', async () => {
    /** @type {{routes: Route[]}} */
    const { routes } = await api.get('/v1/routes');
    return routes
      .filter(within(place))
      .map((route) => [
        `${route.project}/${route.name}`,
        { state: route.state },
        route.via,
        route.devices.join(', '),
        route.next_change === null ? '' : moment(route.next_change),
        bytes(route.sent_bytes),
        bytes(route.received_bytes),
        route.reason ?? '',
      ]);
  });
}

/**
 * @param {World} _world
 * @param {Place} place
 */
export function volumesView(_world, place) {
  /** @type {{volumes: Volume[]}} */
  let known = { volumes: [] };
  let loadedAt = -Infinity;
  return listView('Volumes', ['Volume', 'Format', 'Used by', 'Snapshots'], 'There are no volumes.', async () => {
    if (performance.now() - loadedAt > VOLUMES_LIFETIME_MS) {
      known = await api.get('/v1/volumes');
      loadedAt = performance.now();
    }
    return known.volumes
      .filter(within(place))
      .map((volume) => [
        volume.name + (volume.node ? ` on ${volume.node}` : ''),
        volume.format,
        volume.used_by.join(', '),
        volume.snapshots.join(', '),
      ]);
  });
}
