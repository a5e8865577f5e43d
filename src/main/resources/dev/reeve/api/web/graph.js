// Draws the dependency graph. It is laid out again only when its shape changes; a poll only recolours it.

import { html, setAttribute, setText, svg } from './dom.js';
import { displayState, humanise, rankOf, toneOf } from './format.js';
import { layOut } from './layout.js';
import { logsLink } from './router.js';

/** A box's size, the distance between adjacent boxes, and the extra gap between layers. */
const LABELLED = { width: 150, height: 40, column: 166, row: 52, gap: 40, rows: 12 };
const TILED = { width: 13, height: 13, column: 16, row: 16, gap: 36, rows: 18 };

/** With more services than this, each is drawn as a tile whose name appears only on hover. */
const MAX_LABELLED = 60;
const MARGIN = 8;
const MAX_LABEL = 18;

/** With more edges than this, only those of the hovered or focused service are drawn. */
const MAX_EDGES = 300;

/** @typedef {import('./layout.js').GraphNode} GraphNode */
/** @typedef {{node: GraphNode, link: SVGAElement, state: SVGTextElement}} Box */

export class Graph {
  constructor() {
    this.root = html('div', {
      class: 'graph',
      keydown: (event) => this.moveFocus(/** @type {KeyboardEvent} */ (event)),
    });
    this.size = LABELLED;
    this.caption = html('span', { class: 'faint' });
    /** @type {Map<number, GraphNode>} one node from each column */
    this.columns = new Map();
    this.shape = '';
    /** @type {Box[]} */
    this.boxes = [];
    this.highlighted = svg('g', { class: 'edges marked' });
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
      this.size = services.length > MAX_LABELLED ? TILED : LABELLED;
      this.root.classList.toggle('tiled', this.size === TILED);
      this.draw(layOut(services, this.size.rows), withProject);
    }
    /** @type {Map<string, string[]>} */
    const states = new Map();
    for (const instance of instances) {
      const id = `${instance.project}/${instance.name}`;
      const known = states.get(id) ?? [];
      known.push(displayState(instance));
      states.set(id, known);
    }
    for (const { node, link, state } of this.boxes) {
      const all = (states.get(node.id) ?? []).sort((a, b) => rankOf(a) - rankOf(b));
      const worst = all[0] ?? 'stopped';
      setAttribute(link, 'class', toneOf(worst));
      const share = all.length > 1 ? `${all.filter((each) => each === worst).length} of ${all.length} ` : '';
      setText(state, share + humanise(worst));
    }
    return services.length > 0;
  }

  /**
   * @param {GraphNode[]} nodes
   * @param {boolean} withProject
   */
  draw(nodes, withProject) {
    this.columns = new Map(nodes.map((node) => [node.column, node]));
    this.boxes = nodes.map((node, index) => this.box(node, withProject ? node.id : node.service.name, index === 0));
    const edges = nodes.flatMap((node) => node.needs.map((need) => this.curve(need, node)));
    const width = Math.max(...nodes.map((node) => this.left(node))) + this.size.width + 2 * MARGIN;
    const height = Math.max(...nodes.map((node) => node.row)) * this.size.row + this.size.height + 2 * MARGIN;
    this.root.replaceChildren(
      svg(
        'svg',
        { width, height, viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}` },
        edges.length <= MAX_EDGES && svg('g', { class: 'edges' }, svg('path', { d: edges.join('') })),
        svg('g', {}, ...this.boxes.map((box) => box.link)),
        this.highlighted,
      ),
    );
  }

  /**
   * @param {GraphNode} node
   * @param {string} name
   * @param {boolean} tabStop the graph is a single tab stop, and the arrow keys move within it
   * @returns {Box}
   */
  box(node, name, tabStop) {
    const state = svg('text', { x: 14, y: 32, class: 'state' });
    const needs = node.service.depends_on.map(
      (need) => `\nneeds ${need.service}: ${humanise(need.condition.replace('service_', ''))}`,
    );
    const highlight = () => {
      this.highlight(node);
      setText(this.caption, `${name}: ${state.textContent}`);
    };
    const clearHighlight = () => {
      this.highlighted.replaceChildren();
      setText(this.caption, '');
    };
    const link = svg(
      'a',
      {
        href: logsLink(node.service.project, node.service.name),
        tabindex: tabStop ? 0 : -1,
        transform: `translate(${this.left(node)} ${node.row * this.size.row})`,
        pointerenter: highlight,
        focus: highlight,
        pointerleave: clearHighlight,
        blur: clearHighlight,
      },
      svg('title', {}, name + needs.slice(0, 20).join('')),
      svg('rect', { width: this.size.width, height: this.size.height, rx: this.size.height / 6 }),
      svg('text', { x: 14, y: 17 }, name.length > MAX_LABEL ? `…${name.slice(1 - MAX_LABEL)}` : name),
      state,
    );
    return { node, link, state };
  }

  /** @param {GraphNode} node */
  highlight(node) {
    const dependents = this.boxes.map((box) => box.node).filter((other) => other.needs.includes(node));
    const incoming = node.needs.map((need) => this.curve(need, node));
    const outgoing = dependents.map((other) => this.curve(node, other));
    this.highlighted.replaceChildren(svg('path', { d: [...incoming, ...outgoing].join('') }));
  }

  /** @param {KeyboardEvent} event */
  moveFocus(event) {
    /** @type {Record<string, [number, number]>} */
    const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
    const step = steps[event.key];
    const from = this.boxes.find((box) => box.link === event.target);
    if (!step || !from) {
      return;
    }
    event.preventDefault();
    /** @param {Box} box */
    const distance = (box) => Math.abs(box.node.row - from.node.row - step[1]);
    const column = this.boxes.filter((box) => box.node.column === from.node.column + step[0]);
    const to = column.sort((a, b) => distance(a) - distance(b))[0] ?? from;
    from.link.tabIndex = -1;
    to.link.tabIndex = 0;
    to.link.focus();
  }

  /** @param {GraphNode} node */
  left(node) {
    return node.column * this.size.column + node.layer * this.size.gap;
  }

  /**
   * Returns the path of an arrow from a dependency to its dependent. It crosses other columns between their boxes, so
   * that it does not look connected to them.
   * @param {GraphNode} from
   * @param {GraphNode} to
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
    for (let column = from.column + 1; column < to.column && this.size === LABELLED; column++) {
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
