// Shows a long list a page at a time, which is what keeps a thousand services quick.

import { html, setAttribute, setText } from './dom.js';

const PAGE = 50;

export class Pager {
  /** @param {() => unknown} turned */
  constructor(turned) {
    this.page = 0;
    /** @param {number} by */
    const turn = (by) => () => {
      this.page += by;
      turned();
    };
    this.back = html('button', { click: turn(-1) }, 'Previous');
    this.on = html('button', { click: turn(1) }, 'Next');
    this.count = html('span');
    this.root = html('footer', { class: 'pager' }, this.count, this.back, this.on);
  }

  /**
   * @template T
   * @param {T[]} items
   * @param {string} none what to say if there are none
   */
  cut(items, none) {
    this.page = Math.max(0, Math.min(this.page, Math.ceil(items.length / PAGE) - 1));
    const first = this.page * PAGE;
    const shown = items.slice(first, first + PAGE);
    setText(this.count, items.length === 0 ? none : `${first + 1} to ${first + shown.length} of ${items.length}`);
    setAttribute(this.back, 'aria-disabled', String(first === 0));
    setAttribute(this.on, 'aria-disabled', String(first + PAGE >= items.length));
    this.back.hidden = this.on.hidden = items.length <= PAGE;
    this.root.hidden = items.length > 0 && items.length <= PAGE;
    return shown;
  }
}
