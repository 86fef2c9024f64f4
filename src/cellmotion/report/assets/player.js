/* The movie with its tracks. Its events: "frame" when another shows, "pick" and "colour" when those change, and
   "cells" after an edit. A source gives a frame's `picture` as an address, its packed `outlines`, and a `measure`. */

const KEPT_FRAMES = 24, FRAME_MILLISECONDS = 110, MOST_ZOOM = 60, CELLS_ACROSS = 14;

class Player extends EventTarget {
  constructor(cells, source) {
    super();
    const { data } = cells;
    Object.assign(this, { cells, data, source, canvas: byId("view"), index: 0, wanted: 0, zoom: 1 });
    Object.assign(this, { centre: [data.width / 2, data.height / 2], picked: [], hovered: NONE, cursor: null });
    Object.assign(this, { pictures: new Map(), rings: new Map(), measures: new Map(), places: new Map() });
    this.colourOf = this.byLineage;
    byId("slider").max = data.frames.length - 1;
    byId("thinned").textContent = data.note ?? "";
    for (const name of this.measureNames) element(byId("colour"), "option", { textContent: name });
  }

  tell(name) { this.dispatchEvent(new Event(name)); }
  on(names, listener) { names.forEach((name) => this.addEventListener(name, listener)); }

  /* ---- Frames */

  async load(index) {
    const { pixel, corner, hasPictures } = this.data;
    const kept = (cache, make) => {
      if (cache.size > KEPT_FRAMES) cache.delete(cache.keys().next().value);
      if (!cache.has(index)) cache.set(index, make().catch((error) => { cache.delete(index); throw error; }));
      return cache.get(index);
    };
    const picture = () => new Promise((done, failed) => {
      const onerror = () => failed(new Error("The frame could not be loaded."));
      Object.assign(new Image(), { onload: ({ target }) => done(target), onerror, src: this.source.picture(index) });
    });
    const place = (x, y) => [(x - 0.5) * pixel[0] - corner[0], (y - 0.5) * pixel[1] - corner[1]];
    const [image, outlines, wound] = await Promise.all([
      hasPictures ? kept(this.pictures, picture) : null,
      kept(this.rings, async () => unpackRings(await this.source.outlines(index), place)),
      this.woundOf(index),
    ]);
    return { index, image, outlines, wound };
  }

  async woundOf(index) {
    if (!this.data.wound) return [];
    const { rings, step, origins } = this.data.wound, [left, top] = origins[index];
    return (await unpackRings(rings[index], (x, y) => [left + x * step, top + y * step])).get(0) ?? [];
  }

  async show(index) {
    const { frames, times, timeUnit } = this.data;
    const turn = (this.turn = Symbol()), frame = await this.load((this.wanted = clamp(index, 0, frames.length - 1)));
    if (turn !== this.turn) return;
    Object.assign(this, { frame, index: frame.index, hovered: NONE });
    byId("slider").value = this.index;
    byId("tooltip").hidden = true;
    const time = timeUnit === "frame" ? "" : ` · ${+times[this.index].toPrecision(5)} ${timeUnit}`;
    byId("clock").textContent = `Frame ${frames[this.index]}${time}`;
    if (byId("follow").checked && this.current !== NONE) this.moveTo(this.cells.place(this.current));
    this.draw();
    this.tell("frame");
  }

  async setPlaying(isPlaying) {
    const run = (this.playing = isPlaying && Symbol());
    byId("play").textContent = isPlaying ? "Pause" : "Play";
    while (run && run === this.playing) {
      const pause = new Promise((done) => setTimeout(done, FRAME_MILLISECONDS));
      await Promise.all([this.show((this.index + 1) % this.data.frames.length), pause]);
    }
  }

  /* ---- The view */

  get view() {
    const { canvas, data } = this, fit = Math.min(canvas.clientWidth / data.width, canvas.clientHeight / data.height);
    return new View(canvas, this.centre, this.zoom * fit, data.radius);
  }

  get style() {
    return { colourOf: this.colourOf, tail: +byId("tail").value, hasOutlines: byId("marks").checked, hasIds: byId("ids").checked };
  }

  draw() {
    if (!this.frame) return;
    const { view, cells } = this;
    this.places = drawFrame(view, cells, this.frame, this.style);
    for (const cell of new Set([this.hovered, this.current, ...this.picked].filter((one) => cells.exists(one)))) {
      view.encircle(this.places.get(cell) ?? view.toScreen(cells.place(cell)), !this.places.has(cell));
    }
    if (this.cursor) {
      const [x, y] = view.toScreen(this.cursor);
      view.pen.fillStyle = "white";
      view.pen.fillRect(x - 6, y - 0.5, 12, 1);
      view.pen.fillRect(x - 0.5, y - 6, 1, 12);
    }
    view.drawScaleBar(this.data.lengthUnit);
  }

  moveTo(centre) {
    const limits = [this.data.width, this.data.height];
    this.centre = limits.map((limit, axis) => (this.zoom === 1 ? limit / 2 : clamp(centre[axis], 0, limit)));
  }

  /* The place `around` stays where it is on the screen. */
  zoomBy(factor, around = this.cursor ?? this.centre) {
    const before = this.zoom;
    this.zoom = clamp(before * factor, 1, MOST_ZOOM);
    this.moveTo(around.map((value, axis) => value + ((this.centre[axis] - value) * before) / this.zoom));
    this.draw();
  }

  /* Shows the last of these cells from near by, and picks them. */
  async goTo(...cells) {
    const cell = cells.at(-1), across = Math.min(this.data.width, this.data.height) / (2.5 * this.data.radius);
    this.setPlaying(false);
    this.zoom = clamp(across / CELLS_ACROSS, this.zoom, MOST_ZOOM);
    this.moveTo(this.cells.place(cell));
    this.cursor = null;
    this.pick(cells);
    await this.show(this.cells.indexOf(cell));
  }

  /* ---- Picking */

  pick(cells) {
    this.picked = cells;
    this.draw();
    this.tell("pick");
  }

  /* The track of the last cell picked, and its cell in this frame. */
  get followed() { return this.picked.length ? this.cells.trackOf(this.picked.at(-1)) : null; }
  get current() { return this.followed?.cells.find((cell) => this.cells.indexOf(cell) === this.index) ?? NONE; }

  cellAt(point) {
    const { view } = this, inField = view.toField(point);
    const apart = (cell) => Math.hypot(...this.places.get(cell).map((value, axis) => value - point[axis]));
    const nearest = [...this.places.keys()].reduce((best, cell) => (best === NONE || apart(cell) < apart(best) ? cell : best), NONE);
    const isNear = nearest !== NONE && apart(nearest) < view.radius + 4;
    if (isNear && this.places.get(nearest).isShared) return nearest;
    for (const [cell, rings] of this.frame.outlines) if (this.places.has(cell) && encloses(rings, inField)) return cell;
    return isNear ? nearest : NONE;
  }

  /* A cell joins one that was picked in another frame. If it `adds`, it joins whatever was picked. */
  pickAt(point, adds) {
    const cell = this.cellAt(point), others = this.picked.filter((one) => one !== cell);
    this.cursor = this.view.toField(point);
    if (cell === NONE) return this.draw();
    const joins = adds || (this.picked.length === 1 && this.cells.indexOf(this.picked[0]) !== this.index);
    this.pick(joins ? [...others.slice(-2), cell] : [cell]);
  }

  hover(point) {
    const cell = this.cellAt(point), tip = byId("tooltip"), { cells, data } = this;
    tip.hidden = cell === NONE;
    if (cell !== NONE) {
      const { id, mother } = cells.trackOf(cell), speed = cells.speed(cell), confidence = cells.confidence(cell);
      tip.textContent = [
        `Cell ${id}`,
        speed >= 0 && `Speed ${speed < 1e-15 ? 0 : rounded(speed)} ${data.lengthUnit}/${data.timeUnit}`,
        mother && `Daughter of ${mother.id}`,
        confidence >= 0 && `Link confidence ${Math.round(100 * confidence)}%`,
      ].filter(Boolean).join("\n");
      Object.assign(tip.style, { left: `${Math.min(point[0] + 16, this.canvas.clientWidth - 190)}px`, top: `${point[1] + 12}px` });
    }
    if (cell !== this.hovered) { this.hovered = cell; this.draw(); }
  }

  /* ---- Measures and colours */

  get measureNames() { return [...new Set(["speed", "confidence", ...Object.keys(this.data.measures)])]; }

  /* `of` gives a cell's value, or NaN. For a column of text that is a place among `names`. */
  measure(name) {
    const unpacked = async () => {
      const { low, step, values, names } = await this.source.measure(name), levels = await unpack(values);
      return { names, of: (cell) => (levels[cell] >= 0 ? low + step * levels[cell] : NaN) };
    };
    if (name === "speed" || name === "confidence") return { of: (cell) => this.cells[name](cell) };
    return this.measures.get(name) ?? this.measures.set(name, unpacked()).get(name);
  }

  byLineage = (cell) => COLOURS[Math.abs(this.cells.trackOf(cell).founder.id) % COLOURS.length];

  async colourBy(name) {
    let key = [];
    if (!name) this.colourOf = this.byLineage;
    else {
      const { of, names } = await this.measure(name);
      const values = Float64Array.from(this.cells.columns.x, (_, cell) => of(cell)).filter(Number.isFinite).sort();
      const [low, high] = [0.02, 0.98].map((share) => values[Math.floor(share * values.length)] ?? 0);
      const ramped = (value) => RAMP[clamp(Math.floor(((value - low) / (high - low || 1)) * RAMP.length), 0, RAMP.length - 1)];
      const colour = names ? (value) => COLOURS[value % COLOURS.length] : ramped;
      this.colourOf = (cell) => colour(of(cell)) ?? UNKNOWN_COLOUR;
      const marked = names ? names.slice(0, COLOURS.length).map((_, k) => k) : [low, (low + high) / 2, high];
      key = marked.map((value) => [names?.[value] ?? rounded(value), colour(value)]);
    }
    showKey(byId("colour-key"), key);
    this.draw();
    this.tell("colour");
  }

  /* ---- After an edit, or a change of channels */

  async reloadPictures() {
    this.pictures.clear();
    await this.show(this.wanted);
  }

  async patch(changed) {
    this.rings.clear();
    const loading = this.load(this.wanted); // the server works on that meanwhile
    this.cells.patch(changed);
    this.picked = this.picked.length > 1 ? [] : this.picked.filter((cell) => this.cells.exists(cell));
    this.places = new Map();
    await loading;
    await this.show(this.wanted);
    this.tell("cells");
  }
}

function showKey(parent, entries) {
  parent.replaceChildren();
  for (const [name, colour] of entries) {
    element(parent, "i").style.background = colour;
    parent.append(name);
  }
}
