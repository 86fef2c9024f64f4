"use strict";
/* The cells of a movie, as player.py and player_columns.py pack them. A cell is one observation, known by its number. */

const NONE = -1;
const byId = (id) => document.getElementById(id);
const element = (parent, tag, properties = {}) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const rounded = (value) => +value.toPrecision(3);

async function unpack(text) {
  const zipped = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = bytes.length / 4, values = new Int32Array(count);
  for (let k = 0, value = 0; k < count; k++) {
    const zigzag = bytes[k] | (bytes[count + k] << 8) | (bytes[2 * count + k] << 16) | (bytes[3 * count + k] << 24);
    values[k] = value = (value + ((zigzag >>> 1) ^ -(zigzag & 1))) | 0;
  }
  return values;
}

/* For each owner, its rings as lists of positions. `place` turns a corner of a pixel into a position. */
async function unpackRings(text, place) {
  const rings = new Map();
  if (!text) return rings;
  const values = await unpack(text), count = values[0], corners = (values.length - 1 - 2 * count) / 2;
  for (let ring = 0, first = 1 + 2 * count; ring < count; ring++) {
    const owner = values[1 + ring], length = values[1 + count + ring];
    const outline = Array.from({ length }, (_, k) => place(values[first + k], values[first + corners + k]));
    rings.set(owner, [...(rings.get(owner) ?? []), outline]);
    first += length;
  }
  return rings;
}

class Cells {
  static async of(data) {
    const columns = await Promise.all(Object.entries(data.columns).map(async ([name, text]) => [name, await unpack(text)]));
    return new Cells(data, Object.fromEntries(columns));
  }

  constructor(data, columns) {
    Object.assign(this, { data, columns });
    this.arrange();
  }

  /* Takes in the cells that an edit changed or added. */
  patch({ cells, ...changed }) {
    const count = cells.reduce((most, cell) => Math.max(most, cell + 1), this.columns.x.length);
    for (const [name, values] of Object.entries(changed)) {
      const old = this.columns[name];
      if (count > old.length) (this.columns[name] = new Int32Array(count).fill(NONE)).set(old);
      cells.forEach((cell, k) => (this.columns[name][cell] = values[k]));
    }
    this.arrange();
  }

  /* Lists each frame's cells, the cells that each frame misses, and each track's cells and relatives. */
  arrange() {
    const { frame, track } = this.columns, owners = (this.owners = new Array(frame.length).fill(null));
    this.inFrame = this.data.frames.map(() => []);
    this.missedIn = this.data.frames.map(() => []);
    this.tracks = new Map();
    frame.forEach((index, cell) => index !== NONE && this.inFrame[index].push(cell));
    this.inFrame.forEach((cells, index) => {
      for (const cell of cells) {
        const earlier = this.before(cell), id = track[cell], last = earlier === NONE ? null : owners[earlier];
        if (last?.id === id) owners[cell] = last;
        else {
          const own = (owners[cell] = { id, cells: [], mother: last, daughters: [] });
          own.founder = last?.founder ?? own;
          last?.daughters.push(own);
          this.tracks.set(id, own);
        }
        owners[cell].cells.push(cell);
        if (earlier !== NONE) for (let missed = frame[earlier] + 1; missed < index; missed++) this.missedIn[missed].push(cell);
      }
    });
  }

  exists(cell) { return (this.columns.frame[cell] ?? NONE) !== NONE; }
  before(cell) { return this.columns.back[cell] ? cell - this.columns.back[cell] : NONE; }
  trackOf(cell) { return this.owners[cell]; }
  /* Its frame's place among those that the page has, and its number in the movie. */
  indexOf(cell) { return this.columns.frame[cell]; }
  frameOf(cell) { return this.data.frames[this.indexOf(cell)]; }
  describe(cell) { return `cell ${this.columns.track[cell]} in frame ${this.frameOf(cell)}`; }

  /* The cell of a track that is nearest in time to a frame. */
  nearestOf(track, index) {
    const apart = (cell) => Math.abs(this.indexOf(cell) - index);
    return track.cells.reduce((best, cell) => (apart(cell) < apart(best) ? cell : best));
  }

  /* Positions are [x, y] in the length unit, from the corner of the field. */
  place(cell) {
    const { stepsInAPixel, pixel, corner } = this.data, { x, y } = this.columns;
    return [(x[cell] / stepsInAPixel) * pixel[0] - corner[0], (y[cell] / stepsInAPixel) * pixel[1] - corner[1]];
  }

  /* Where it would be in a frame of the gap before it. */
  placeInGap(cell, index) {
    const earlier = this.before(cell), from = this.place(earlier), to = this.place(cell);
    const share = (index - this.indexOf(earlier)) / (this.indexOf(cell) - this.indexOf(earlier));
    return from.map((start, axis) => start + share * (to[axis] - start));
  }

  speed(cell) {
    const packed = this.columns.speed[cell];
    return packed ? 10 ** (packed / this.data.speedDigits - 20) : NaN;
  }

  confidence(cell) {
    const percent = this.columns.confidence[cell];
    return percent > 100 ? NaN : percent / 100;
  }
}
