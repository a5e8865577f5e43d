// Paginates long lists, which keeps the page fast with a thousand services.

import { html, setAttribute, setText } from './dom.js';

const PAGE_SIZE = 50;

export class Pager {
  /** @param {() => unknown} onChange */
  constructor(onChange) {
    this.page = 0;
    /** @param {number} by */
    const turn = (by) => () => {
      this.page += by;
      onChange();
    };
    this.previous = html('button', { click: turn(-1) }, 'Previous');
    this.next = html('button', { click: turn(1) }, 'Next');
    this.count = html('span');
    this.root = html('footer', { class: 'pager' }, this.count, this.previous, this.next);
  }

  /**
   * @template T
   * @param {T[]} items
   * @param {string} empty the text for an empty list
   */
  slice(items, empty) {
    this.page = Math.max(0, Math.min(this.page, Math.ceil(items.length / PAGE_SIZE) - 1));
    const first = this.page * PAGE_SIZE;
    const shown = items.slice(first, first + PAGE_SIZE);
    setText(this.count, items.length === 0 ? empty : `${first + 1} to ${first + shown.length} of ${items.length}`);
    setAttribute(this.previous, 'aria-disabled', String(first === 0));
    setAttribute(this.next, 'aria-disabled', String(first + PAGE_SIZE >= items.length));
    this.previous.hidden = this.next.hidden = items.length <= PAGE_SIZE;
    this.root.hidden = items.length > 0 && items.length <= PAGE_SIZE;
    return shown;
  }
}
