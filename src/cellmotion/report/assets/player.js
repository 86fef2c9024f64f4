"use strict";
const byId = (id) => document.getElementById(id);

/* Rows are sorted by track and frame. Each column arrives as gzipped differences of 16-bit integers. */
async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const values = new Uint16Array(await new Response(stream).arrayBuffer());
  for (let i = 1; i < values.length; i++) values[i] += values[i - 1];
  return values;
}

/* Whether an odd number of edges cross the line from the point to the left. */
function encloses(rings, [x, y]) {
  let inside = false;
  for (const corners of rings) {
    corners.forEach(([u, v], k) => {
      const [a, b] = corners.at(k - 1);
      if (v > y !== b > y && u + ((y - v) * (a - u)) / (b - v) < x) inside = !inside;
    });
  }
  return inside;
}

class Player extends EventTarget {
  static COLOURS = ["#56B4E9", "#E69F00", "#2FD6A5", "#F0E442", "#FF7F45", "#E992C3", "#A99BFF", "#B5E655"];
  static FULL = 65535;

  constructor(data, columns) {
    super();
    Object.assign(this, { data, columns, index: 0, zoom: 1, centre: [data.width / 2, data.height / 2], hovered: -1, highlights: [] });
    this.canvas = byId("view");
    this.owner = new Int32Array(columns.x.length);
    data.starts.slice(1).forEach((stop, track) => this.owner.fill(track, data.starts[track], stop));
    this.rowsIn = data.frames.map(() => []);
    columns.frame.forEach((index, row) => this.rowsIn[index].push(row));
    this.pictures = new Map();
    byId("slider").max = data.frames.length - 1;
    byId("thinned").textContent = data.note;
    for (const [name, colour] of data.legend) {
      const swatch = document.createElement("i");
      swatch.style.background = colour;
      byId("legend").append(swatch, name);
    }
    this.listen();
    this.show(0);
  }

  /* Positions are in the length unit, from the corner of the field. */
  place(row) {
    return [this.columns.x[row], this.columns.y[row]].map((v, k) => this.data.low[k] + (v / Player.FULL) * this.data.span[k]);
  }

  get scale() {
    return this.zoom * Math.min(this.canvas.clientWidth / this.data.width, this.canvas.clientHeight / this.data.height);
  }

  toScreen([x, y]) {
    const { clientWidth, clientHeight } = this.canvas, scale = this.scale;
    return [(x - this.centre[0]) * scale + clientWidth / 2, (y - this.centre[1]) * scale + clientHeight / 2];
  }

  picture(index) {
    if (!this.pictures.has(index)) {
      if (this.pictures.size > 24) this.pictures.delete(this.pictures.keys().next().value);
      const image = new Image();
      image.src = this.data.pictures[index];
      this.pictures.set(index, image.decode().then(() => image));
    }
    return this.pictures.get(index);
  }

  /* For each row that has an outline, its rings, as lists of positions. They arrive as corners of pixels. */
  async outlinesOf(index) {
    const { outlines, pixel, corner } = this.data, rings = new Map();
    if (!outlines.length) return rings;
    const values = await unpack(outlines[index]), count = values[0], corners = (values.length - 1 - 2 * count) / 2;
    for (let ring = 0, first = 1 + 2 * count; ring < count; ring++) {
      const row = this.rowsIn[index][values[1 + ring]], size = values[1 + count + ring];
      const place = (_, k) => [0, 1].map((axis) => (values[first + axis * corners + k] - 0.5) * pixel[axis] - corner[axis]);
      rings.set(row, [...(rings.get(row) ?? []), Array.from({ length: size }, place)]);
      first += size;
    }
    return rings;
  }

  /* The rings of the wound's outline. They arrive as corners of its raster. */
  async woundOf(index) {
    const { wound } = this.data, rings = [];
    if (!wound) return rings;
    const values = await unpack(wound.rings[index]), count = values[0], corners = (values.length - 1 - count) / 2;
    for (let ring = 0, first = 1 + count; ring < count; first += values[++ring]) {
      const place = (_, k) => wound.origins[index].map((start, axis) => start + values[first + axis * corners + k] * wound.step);
      rings.push(Array.from({ length: values[1 + ring] }, place));
    }
    return rings;
  }

  drawWound(pen) {
    const path = new Path2D();
    for (const corners of this.wound ?? []) {
      path.moveTo(...this.toScreen(corners.at(-1)));
      for (const corner of corners) path.lineTo(...this.toScreen(corner));
    }
    Object.assign(pen, { strokeStyle: "#F0E442", fillStyle: "#F0E44218", lineWidth: 1.5 });
    pen.fill(path, "evenodd");
    pen.stroke(path);
  }

  async show(index) {
    const { frames, times, timeUnit, pictures } = this.data;
    this.wanted = index = Math.max(0, Math.min(frames.length - 1, index));
    const image = pictures.length ? await this.picture(index) : null;
    const outlines = await this.outlinesOf(index), wound = await this.woundOf(index);
    if (index !== this.wanted) return;
    Object.assign(this, { image, outlines, wound, index, hovered: -1 });
    byId("slider").value = index;
    byId("tooltip").hidden = true;
    byId("clock").textContent = `Frame ${frames[index]}` + (timeUnit === "frame" ? "" : ` · ${+times[index].toPrecision(5)} ${timeUnit}`);
    this.draw();
  }

  draw() {
    const { canvas, data } = this, dense = window.devicePixelRatio || 1;
    const height = Math.max(240, Math.min((canvas.clientWidth * data.height) / data.width, 0.74 * window.innerHeight));
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * dense;
    canvas.height = height * dense;
    const pen = canvas.getContext("2d");
    pen.scale(dense, dense);
    if (this.image) pen.drawImage(this.image, ...this.toScreen([0, 0]), data.width * this.scale, data.height * this.scale);
    if (byId("marks").checked) this.drawWound(pen);
    this.drawTracks(pen);
    Object.assign(pen, { strokeStyle: "white", fillStyle: "white", lineWidth: 2, font: "13px system-ui" });
    for (const row of [this.hovered, ...this.highlights].filter((row) => row >= 0)) {
      pen.setLineDash(this.columns.frame[row] === this.index ? [] : [3, 4]);
      pen.beginPath();
      pen.arc(...this.toScreen(this.place(row)), this.radius + 5, 0, 7);
      pen.stroke();
    }
    const rough = 120 / this.scale, power = 10 ** Math.floor(Math.log10(rough));
    const length = power * [5, 2, 1].find((k) => k * power <= rough);
    pen.fillRect(16, height - 18, length * this.scale, 3);
    pen.fillText(`${+length.toPrecision(2)} ${data.lengthUnit}`, 16, height - 25);
  }

  get radius() {
    return Math.max(2.5, Math.min(this.data.radius * this.scale, 22));
  }

  drawTracks(pen) {
    const { data, columns, radius } = this, tail = +byId("tail").value;
    const [left, top] = this.toScreen(data.low), [wide, tall] = data.span.map((s) => (s * this.scale) / Player.FULL);
    const at = (row) => [left + columns.x[row] * wide, top + columns.y[row] * tall];
    const origin = this.toScreen([0, 0]), scale = this.scale, screen = ([x, y]) => [origin[0] + x * scale, origin[1] + y * scale];
    const paths = Player.COLOURS.map(() => [new Path2D(), new Path2D()]);
    for (const row of this.rowsIn[this.index]) {
      const track = this.owner[row], [solid, dashed] = paths[data.family[track] % paths.length], [x, y] = at(row);
      solid.moveTo(x, y);
      for (let r = row; r >= 0 && columns.frame[r] > this.index - tail; ) {
        const own = this.owner[r];
        r = r > data.starts[own] ? r - 1 : data.mothers[own] < 0 ? -1 : data.starts[data.mothers[own] + 1] - 1;
        if (r >= 0) solid.lineTo(...at(r));
      }
      if (!byId("marks").checked) continue;
      if (this.outlines?.has(row)) {
        for (const corners of this.outlines.get(row)) {
          solid.moveTo(...screen(corners.at(-1)));
          for (const corner of corners) solid.lineTo(...screen(corner));
        }
        continue;
      }
      const ring = columns.filled[row] ? dashed : solid;
      ring.moveTo(x + radius, y);
      ring.arc(x, y, radius, 0, 7);
    }
    Object.assign(pen, { lineWidth: 1.4, lineJoin: "round" });
    paths.forEach((pair, k) => pair.forEach((path, isDashed) => {
      pen.strokeStyle = Player.COLOURS[k];
      pen.setLineDash(isDashed ? [2, 3] : []);
      pen.stroke(path);
    }));
  }

  nearest(x, y) {
    let best = -1, least = this.radius + 8;
    const origin = this.toScreen([0, 0]), point = [(x - origin[0]) / this.scale, (y - origin[1]) / this.scale];
    for (const [row, rings] of this.outlines ?? []) if (encloses(rings, point)) return row;
    for (const row of this.rowsIn[this.index]) {
      const [u, v] = this.toScreen(this.place(row)), distance = Math.hypot(u - x, v - y);
      if (distance < least) [best, least] = [row, distance];
    }
    return best;
  }

  hover(x, y) {
    const row = this.nearest(x, y), tip = byId("tooltip"), { data, columns } = this;
    tip.hidden = row < 0;
    if (row >= 0) {
      const track = this.owner[row], lines = [`Cell ${data.ids[track]}`];
      const speed = data.fastest * (columns.speed[row] / (Player.FULL - 1)) ** 2;
      if (columns.speed[row] < Player.FULL) lines.push(`Speed ${+speed.toPrecision(3)} ${data.lengthUnit}/${data.timeUnit}`);
      if (data.mothers[track] >= 0) lines.push(`Daughter of ${data.ids[data.mothers[track]]}`);
      if (columns.confidence[row] <= 100) lines.push(`Link confidence ${columns.confidence[row]}%`);
      if (columns.filled[row]) lines.push("Not detected here");
      tip.textContent = lines.join("\n");
      Object.assign(tip.style, { left: `${Math.min(x + 16, this.canvas.clientWidth - 190)}px`, top: `${y + 12}px` });
    }
    if (row !== this.hovered) { this.hovered = row; this.draw(); }
  }

  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const before = this.scale;
    this.zoom = Math.max(1, Math.min(40, this.zoom * factor));
    const shift = 1 / before - 1 / this.scale;
    this.pan((x - this.canvas.clientWidth / 2) * shift, (y - this.canvas.clientHeight / 2) * shift);
  }

  pan(dx, dy) {
    const limits = [this.data.width, this.data.height];
    this.centre = [dx, dy].map((d, k) => (this.zoom === 1 ? limits[k] / 2 : Math.max(0, Math.min(limits[k], this.centre[k] + d))));
    this.draw();
  }

  setPlaying(playing) {
    clearInterval(this.timer);
    this.timer = playing ? setInterval(() => this.show((this.index + 1) % this.data.frames.length), 110) : 0;
    byId("play").textContent = playing ? "Pause" : "Play";
  }

  listen() {
    const { canvas } = this;
    let drag = null;
    byId("play").onclick = () => this.setPlaying(!this.timer);
    byId("slider").oninput = (event) => { this.setPlaying(false); this.show(+event.target.value); };
    byId("tail").onchange = byId("marks").onchange = window.onresize = () => this.draw();
    byId("zoom-in").onclick = () => this.zoomBy(1.5);
    byId("zoom-out").onclick = () => this.zoomBy(1 / 1.5);
    byId("fit").onclick = () => this.zoomBy(0);
    canvas.addEventListener("wheel", (event) => {
      if (this.zoom === 1 && event.deltaY > 0) return; // let the page scroll on
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.offsetX, event.offsetY);
    }, { passive: false });
    canvas.onpointerdown = (event) => { drag = { x: event.offsetX, y: event.offsetY, moved: 0 }; canvas.setPointerCapture(event.pointerId); };
    canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
      if (!drag) return this.hover(x, y);
      this.pan((drag.x - x) / this.scale, (drag.y - y) / this.scale);
      drag = { x, y, moved: drag.moved + Math.hypot(drag.x - x, drag.y - y) };
    };
    canvas.onpointerup = ({ offsetX: x, offsetY: y }) => {
      if (drag && drag.moved < 4) this.dispatchEvent(new CustomEvent("pick", { detail: this.nearest(x, y) }));
      drag = null;
    };
    canvas.onpointerleave = () => this.hover(-1e6, -1e6);
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step && event.key !== " ") return;
      event.preventDefault();
      this.setPlaying(!step && !this.timer);
      if (step) this.show(this.wanted + step);
    };
  }
}

window.playerReady = (async () => {
  const data = JSON.parse(byId("player-data").textContent);
  const columns = await Promise.all(Object.entries(data.columns).map(async ([name, text]) => [name, await unpack(text)]));
  return (window.player = new Player(data, Object.fromEntries(columns)));
})();
