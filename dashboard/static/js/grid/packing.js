/**
 * Where tiles lie on a node. The node is a unit square that fills from the bottom in shelves, and a
 * tile's area is its share of the node. A tile keeps its place while others come and go, and a
 * newcomer takes a hole that suits it. Only when none does is the node packed afresh.
 */

// The smallest tile that can still be pointed at: about 10 by 15 pixels on a card.
const MIN_WIDTH = 0.036;
const MIN_HEIGHT = 0.088;
const MIN_AREA = MIN_WIDTH * MIN_HEIGHT;
const SLACK = 1e-6;

/** @typedef {{x: number, y: number, width: number, height: number, share: number}} Place */
/** @typedef {{y: number, height: number, places: Place[]}} Shelf */

/** @param {number} share */
const areaOf = (share) => Math.max(share, MIN_AREA);

export class Packing {
  /** @type {Map<string, Place>} */
  places = new Map();
  /** @type {Shelf[]} From the bottom up. */
  #shelves = [];
  /** Below 1 where the tiles would overflow: on an overcommitted node, or one with many specks. */
  #scale = 1;

  /**
   * @param {Map<string, number>} shares each tile's share of the node
   * @param {boolean} [frozen] move no tile, even if a newcomer must wait for its place
   */
  update(shares, frozen = false) {
    for (const [key, place] of this.places) {
      const share = shares.get(key);
      if (share === undefined || (share !== place.share && !frozen)) this.#remove(key, place);
    }
    // Tiles that were shrunk to fit would go on showing more free room than there is.
    const roomy = () => [...shares.values()].reduce((sum, share) => sum + areaOf(share), 0) < 0.75;
    if (this.#scale < 1 && !frozen && roomy()) return this.#repack(shares);
    if (this.places.size === shares.size) return;
    const fresh = [...shares].filter(([key]) => !this.places.has(key)).sort(biggestFirst);
    const settled = this.places.size > 0 && fresh.every(([key, share]) => this.#insert(key, share));
    if (!settled && !frozen) this.#repack(shares);
  }

  /**
   * @param {string} key
   * @param {Place} place
   */
  #remove(key, place) {
    this.places.delete(key);
    for (const shelf of this.#shelves)
      shelf.places = shelf.places.filter((other) => other !== place);
    this.#shelves = this.#shelves.filter((shelf) => shelf.places.length > 0);
  }

  /**
   * @param {string} key
   * @param {number} share
   */
  #insert(key, share) {
    const area = areaOf(share) * this.#scale;
    const place = this.#intoShelf(area, share) ?? this.#intoGap(area, share);
    if (place) this.places.set(key, place);
    return place !== null;
  }

  /**
   * @param {number} area
   * @param {number} share
   */
  #intoShelf(area, share) {
    for (const { y, height, places } of this.#shelves) {
      const width = area / height;
      if (width < MIN_WIDTH * 0.6) continue;
      let x = 0;
      for (let at = 0; at <= places.length; at++) {
        const next = places[at];
        if ((next?.x ?? 1) - x >= width - SLACK) {
          const place = { x, y, width, height, share };
          places.splice(at, 0, place);
          return place;
        }
        if (next) x = next.x + next.width;
      }
    }
    return null;
  }

  /**
   * @param {number} area
   * @param {number} share
   */
  #intoGap(area, share) {
    const height = Math.max(area, MIN_HEIGHT * this.#scale);
    let y = 0;
    for (let at = 0; at <= this.#shelves.length; at++) {
      const next = this.#shelves[at];
      if ((next?.y ?? 1) - y >= height - SLACK) {
        const place = { x: 0, y, width: area / height, height, share };
        this.#shelves.splice(at, 0, { y, height, places: [place] });
        return place;
      }
      if (next) y = next.y + next.height;
    }
    return null;
  }

  /** @param {Map<string, number>} shares */
  #repack(shares) {
    this.places.clear();
    this.#shelves = [];
    /** @type {[string, number][]} */
    let run = [];
    let area = 0;
    let y = 0;
    const shelve = () => {
      const height = Math.max(area, MIN_HEIGHT);
      let x = 0;
      const places = run.map(([key, share]) => {
        const place = { x, y, width: areaOf(share) / height, height, share };
        x += place.width;
        this.places.set(key, place);
        return place;
      });
      this.#shelves.push({ y, height, places });
      y += height;
      [run, area] = [[], 0];
    };
    for (const entry of [...shares].sort(biggestFirst)) {
      run.push(entry);
      area += areaOf(entry[1]);
      if (area >= MIN_HEIGHT) shelve();
    }
    if (run.length) shelve();

    this.#scale = Math.min(1, 1 / y);
    for (const box of [...this.#shelves, ...this.places.values()]) {
      box.y *= this.#scale;
      box.height *= this.#scale;
    }
  }
}

/**
 * @param {[string, number]} a
 * @param {[string, number]} b
 */
const biggestFirst = (a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1);
