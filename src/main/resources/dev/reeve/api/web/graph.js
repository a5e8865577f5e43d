// Draws the dependency graph. It is laid out again only when its shape changes; a poll only recolours it.

import { html, setAttribute, setText, svg } from './dom.js';
import { layOut } from './layout.js';
import { logsLink } from './place.js';
import { conditionOf, spaced, TONES, toneOf } from './words.js';

/** A box's size, the step from one to the next, and the further gap between layers. */
const NAMED = { width: 150, height: 40, column: 166, row: 52, gap: 40, rows: 12 };
const TILED = { width: 13, height: 13, column: 16, row: 16, gap: 36, rows: 18 };

/** With more services than this, each is a tile, and named only when it is pointed at. */
const MAX_NAMED = 60;
const MARGIN = 8;
const MAX_LABEL = 18;

/** With more edges than this, only those of the service under the pointer or the focus are drawn. */
const MAX_EDGES = 300;

/** @typedef {import('./layout.js').Spot} Spot */
/** @typedef {{spot: Spot, link: SVGAElement, state: SVGTextElement}} Box */

export class Graph {
  constructor() {
    this.root = html('div', { class: 'graph', keydown: (event) => this.steer(/** @type {KeyboardEvent} */ (event)) });
    this.size = NAMED;
    this.caption = html('span', { class: 'faint' });
    /** @type {Map<number, Spot>} one service of each */
    this.columns = new Map();
    this.shape = '';
    /** @type {Box[]} */
    this.boxes = [];
    this.marked = svg('g', { class: 'edges marked' });
  }

  /**
   * @param {Dependencies[]} services
   * @param {Instance[]} instances
   * @param {boolean} withProject
   * @returns {boolean} whether there is anything to show
   */
  update(services, instances, withProject) {
    const shape = JSON.stringify([withProject, services]);
    if (shape !== this.shape && services.length > 0) {
      this.shape = shape;
      this.size = services.length > MAX_NAMED ? TILED : NAMED;
      this.root.classList.toggle('tiled', this.size === TILED);
      this.draw(layOut(services, this.size.rows), withProject);
    }
    /** @type {Map<string, string[]>} */
    const states = new Map();
    for (const instance of instances) {
      const id = `${instance.project}/${instance.name}`;
      states
        .set(id, states.get(id) ?? [])
        .get(id)
        ?.push(conditionOf(instance));
    }
    for (const { spot, link, state } of this.boxes) {
      const all = (states.get(spot.id) ?? []).sort(
        (one, other) => TONES.indexOf(toneOf(one)) - TONES.indexOf(toneOf(other)),
      );
      const worst = all[0] ?? 'stopped';
      setAttribute(link, 'class', toneOf(worst));
      setText(
        state,
        (all.length > 1 ? `${all.filter((each) => each === worst).length} of ${all.length} ` : '') + spaced(worst),
      );
    }
    return services.length > 0;
  }

  /**
   * @param {Spot[]} spots
   * @param {boolean} withProject
   */
  draw(spots, withProject) {
    this.columns = new Map(spots.map((spot) => [spot.column, spot]));
    this.boxes = spots.map((spot, index) => this.box(spot, withProject ? spot.id : spot.service.name, index === 0));
    const edges = spots.flatMap((spot) => spot.needs.map((need) => this.curve(need, spot)));
    const width = Math.max(...spots.map((spot) => this.left(spot))) + this.size.width + 2 * MARGIN;
    const height = Math.max(...spots.map((spot) => spot.row)) * this.size.row + this.size.height + 2 * MARGIN;
    this.root.replaceChildren(
      svg(
        'svg',
        { width, height, viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}` },
        edges.length <= MAX_EDGES && svg('g', { class: 'edges' }, svg('path', { d: edges.join('') })),
        svg('g', {}, ...this.boxes.map((box) => box.link)),
        this.marked,
      ),
    );
  }

  /**
   * @param {Spot} spot
   * @param {string} name
   * @param {boolean} tabStop the graph is one stop for Tab, and the arrow keys move within it
   * @returns {Box}
   */
  box(spot, name, tabStop) {
    const state = svg('text', { x: 14, y: 32, class: 'state' });
    const needs = spot.service.depends_on.map(
      (need) => `\nneeds ${need.service}: ${spaced(need.condition.replace('service_', ''))}`,
    );
    const mark = () => {
      this.mark(spot);
      setText(this.caption, `${name}: ${state.textContent}`);
    };
    const unmark = () => {
      this.marked.replaceChildren();
      setText(this.caption, '');
    };
    const link = svg(
      'a',
      {
        href: logsLink(spot.service.project, spot.service.name),
        tabindex: tabStop ? 0 : -1,
        transform: `translate(${this.left(spot)} ${spot.row * this.size.row})`,
        pointerenter: mark,
        focus: mark,
        pointerleave: unmark,
        blur: unmark,
      },
      svg('title', {}, name + needs.slice(0, 20).join('')),
      svg('rect', { width: this.size.width, height: this.size.height, rx: this.size.height / 6 }),
      svg('text', { x: 14, y: 17 }, name.length > MAX_LABEL ? `…${name.slice(1 - MAX_LABEL)}` : name),
      state,
    );
    return { spot, link, state };
  }

  /** @param {Spot} spot */
  mark(spot) {
    const dependents = this.boxes.map((box) => box.spot).filter((other) => other.needs.includes(spot));
    const curves = [
      ...spot.needs.map((need) => this.curve(need, spot)),
      ...dependents.map((other) => this.curve(spot, other)),
    ];
    this.marked.replaceChildren(svg('path', { d: curves.join('') }));
  }

  /** @param {KeyboardEvent} event */
  steer(event) {
    /** @type {Record<string, [number, number]>} */
    const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
    const step = steps[event.key];
    const from = this.boxes.find((box) => box.link === event.target);
    if (!step || !from) {
      return;
    }
    event.preventDefault();
    /** @param {Box} box */
    const distance = (box) => Math.abs(box.spot.row - from.spot.row - step[1]);
    const to =
      this.boxes
        .filter((box) => box.spot.column === from.spot.column + step[0])
        .sort((one, other) => distance(one) - distance(other))[0] ?? from;
    from.link.tabIndex = -1;
    to.link.tabIndex = 0;
    to.link.focus();
  }

  /** @param {Spot} spot */
  left(spot) {
    return spot.column * this.size.column + spot.layer * this.size.gap;
  }

  /**
   * From a dependency to its dependent, where the arrow points. It passes other columns between their boxes, so that it
   * is not taken for an edge of theirs.
   * @param {Spot} from
   * @param {Spot} to
   */
  curve(from, to) {
    const { width, height, row } = this.size;
    let [x, y] = [this.left(from) + width, from.row * row + height / 2];
    let path = `M${x} ${y}`;
    /** @type {(toX: number, toY: number) => void} */
    const bend = (toX, toY) => {
      path += `C${(x + toX) / 2} ${y} ${(x + toX) / 2} ${toY} ${toX} ${toY}`;
      [x, y] = [toX, toY];
    };
    for (let column = from.column + 1; column < to.column && this.size === NAMED; column++) {
      const passed = this.columns.get(column) ?? from;
      const straight = from.row + ((to.row - from.row) * (column - from.column)) / (to.column - from.column);
      const gutter = passed.row + Math.floor(straight - passed.row) + 0.5;
      bend(this.left(passed), gutter * row + height / 2);
      bend(x + width, y);
    }
    bend(this.left(to) - 1, to.row * row + height / 2);
    return `${path}m-5 -4l5 4l-5 4`;
  }
}
