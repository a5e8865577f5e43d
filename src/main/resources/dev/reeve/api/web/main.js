// Logs in, polls, and shows the view that the address names.

import { Actions } from './actions.js';
import * as api from './api.js';
import { bootView } from './boot.js';
import { Frame } from './frame.js';
import { eventsView, nodesView, routesView, volumesView } from './lists.js';
import { logIn } from './login.js';
import { logsView } from './logs.js';
import { here } from './place.js';
import { servicesView } from './services.js';
import { explain } from './words.js';
import { World } from './world.js';

const LEAST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 10000;

/** A poll is followed by this many times its own length of rest, so that a large page never keeps an agent busy. */
const REST = 4;

/** @typedef {(world: World, place: Place, actions: Actions) => View} Maker */

/** @param {World} world */
function run(world) {
  /** @type {Map<string, Maker>} */
  const makers = new Map([
    ['services', servicesView],
    ['boot', bootView],
    ['logs', logsView],
    ['events', eventsView],
  ]);
  makers
    .set(world.scope.fleet ? 'nodes' : 'routes', world.scope.fleet ? nodesView : routesView)
    .set('volumes', volumesView);

  /** @type {View | null} */
  let view = null;
  /** @type {() => void} */
  let wake = () => undefined;
  const frame = new Frame(world, [...makers.keys()]);
  const actions = new Actions(world.scope, () => wake());

  /** @param {() => Promise<void>} work */
  async function showing(work) {
    try {
      await work();
      frame.update('');
    } catch (failure) {
      if (failure instanceof api.Refusal && failure.status === 401) {
        location.reload();
      }
      frame.update(explain(failure));
    }
  }

  async function open() {
    view?.close?.();
    view = (makers.get(here().view) ?? servicesView)(world, here(), actions);
    frame.show(view.root);
    await view.update();
  }

  async function poll() {
    for (;;) {
      const woken = new Promise((resolve) => {
        wake = () => resolve(null);
      });
      const began = performance.now();
      if (!document.hidden || !view) {
        await showing(async () => {
          await world.refresh();
          await (view ? view.update() : open());
        });
      }
      const pause = Math.min(LONGEST_PAUSE_MS, Math.max(LEAST_PAUSE_MS, REST * (performance.now() - began)));
      await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, pause))]);
    }
  }

  addEventListener('hashchange', () => showing(open));
  document.addEventListener('visibilitychange', () => wake());
  return poll();
}

// A login link that is pasted into this tab changes only the fragment.
addEventListener('hashchange', () => location.hash.startsWith('#login=') && location.reload());
logIn().then((scope) => run(new World(scope)));
