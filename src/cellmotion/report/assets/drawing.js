/* One frame on a canvas: its picture, the wound, and the cells with their tails. */

const COLOURS = ["#56B4E9", "#E69F00", "#2FD6A5", "#F0E442", "#FF7F45", "#E992C3", "#A99BFF", "#B5E655"];
const RAMP = ["#5b6cf0", "#4b93f0", "#35b6e0", "#2fd0b5", "#55e07c", "#9be64f", "#d9e23e", "#fbc63a", "#fd9832", "#f7622e"];
const UNKNOWN_COLOUR = "#8a939e";
const FINEST_LINE = 1.5; // screen pixels
const CROWD = 200; // cells, beyond which lines are hairlines: those draw several times as fast

/* A part of the field on a canvas. `scale` is in screen pixels per length unit. */
class View {
  constructor(canvas, centre, scale, cellRadius) {
    Object.assign(this, { canvas, centre, scale, width: canvas.clientWidth, height: canvas.clientHeight });
    this.radius = clamp(cellRadius * scale, 2.5, 22);
  }

  toScreen([x, y]) {
    return [(x - this.centre[0]) * this.scale + this.width / 2, (y - this.centre[1]) * this.scale + this.height / 2];
  }

  toField([x, y]) {
    return [(x - this.width / 2) / this.scale + this.centre[0], (y - this.height / 2) / this.scale + this.centre[1]];
  }

  shows([x, y], margin = 0) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  /* Clears the canvas, and returns what draws on it. */
  begin() {
    const density = window.devicePixelRatio || 1;
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * density));
    if (width !== this.canvas.width || height !== this.canvas.height) Object.assign(this.canvas, { width, height });
    this.pen = this.canvas.getContext("2d");
    this.pen.reset();
    Object.assign(this.pen, { font: "12px system-ui", lineJoin: "bevel" }).scale(density, density);
    return this.pen;
  }

  trace(path, rings) {
    for (const corners of rings) {
      let [lastX, lastY] = this.toScreen(corners.at(-1));
      path.moveTo(lastX, lastY);
      for (const corner of corners) {
        const [x, y] = this.toScreen(corner);
        if (Math.abs(x - lastX) + Math.abs(y - lastY) > FINEST_LINE) path.lineTo((lastX = x), (lastY = y));
      }
      path.closePath();
    }
    return path;
  }

  write(text, [x, y], colour = "white") {
    Object.assign(this.pen, { strokeStyle: "#000c", fillStyle: colour, lineWidth: 3 }).setLineDash([]);
    this.pen.strokeText(text, x, y);
    this.pen.fillText(text, x, y);
  }

  encircle([x, y], isDashed = false, colour = "white") {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: 2 }).setLineDash(isDashed ? [3, 4] : []);
    this.pen.beginPath();
    this.pen.arc(x, y, this.radius * 1.25 + 4, 0, 2 * Math.PI);
    this.pen.stroke();
  }

  drawScaleBar(unit) {
    const rough = 120 / this.scale, power = 10 ** Math.floor(Math.log10(rough));
    const length = power * ([5, 2].find((k) => k * power <= rough) ?? 1);
    this.write(`${rounded(length)} ${unit}`, [16, this.height - 25]);
    this.pen.fillRect(16, this.height - 18, length * this.scale, 3);
  }
}

/* Where on the screen each cell of a frame is, if it is in view or near. Cells that share a detection are set side by side. */
function screenPlaces(view, cells, index) {
  const atSpot = new Map(), places = new Map();
  for (const cell of cells.inFrame[index]) {
    if (!view.shows(view.toScreen(cells.place(cell)), view.width / 2)) continue;
    const spot = cells.columns.x[cell] * 2 ** 24 + cells.columns.y[cell];
    atSpot.set(spot, [...(atSpot.get(spot) ?? []), cell]);
  }
  for (const sharing of atSpot.values()) {
    sharing.forEach((cell, k) => {
      const [x, y] = view.toScreen(cells.place(cell)), aside = (k - (sharing.length - 1) / 2) * view.radius * 1.2;
      places.set(cell, Object.assign([x + aside, y], { isShared: sharing.length > 1 }));
    });
  }
  return places;
}

/* `frame` is from Player.load. `style` has colourOf, tail, hasOutlines and hasIds. Returns the cells' screen places. */
function drawFrame(view, cells, frame, style) {
  const pen = view.begin(), { width, height } = cells.data, places = screenPlaces(view, cells, frame.index);
  if (frame.image) pen.drawImage(frame.image, ...view.toScreen([0, 0]), width * view.scale, height * view.scale);
  if (style.hasOutlines) {
    const wound = view.trace(new Path2D(), frame.wound);
    Object.assign(pen, { strokeStyle: "#F0E442", fillStyle: "#F0E44218", lineWidth: 1.5 }).fill(wound, "evenodd");
    pen.stroke(wound);
  }

  // One path for each colour draws thousands of cells at once.
  const solid = new Map(), dashed = new Map();
  const pathIn = (paths, cell) => {
    const colour = style.colourOf(cell);
    return paths.get(colour) ?? paths.set(colour, new Path2D()).get(colour);
  };
  const ring = (path, [x, y]) => { path.moveTo(x + view.radius, y); path.arc(x, y, view.radius, 0, 2 * Math.PI); };
  const tail = (cell, place) => {
    const path = pathIn(solid, cell);
    path.moveTo(...place);
    for (let one = cells.before(cell); one !== NONE && cells.indexOf(one) >= frame.index - style.tail; one = cells.before(one)) {
      path.lineTo(...view.toScreen(cells.place(one)));
    }
  };
  for (const [cell, place] of places) {
    tail(cell, place);
    if (!style.hasOutlines) continue;
    if (frame.outlines.has(cell)) view.trace(pathIn(solid, cell), frame.outlines.get(cell));
    if (!frame.outlines.has(cell) || place.isShared) ring(pathIn(solid, cell), place);
  }
  for (const cell of cells.missedIn[frame.index]) {
    const place = view.toScreen(cells.placeInGap(cell, frame.index));
    tail(cell, place);
    if (style.hasOutlines) ring(pathIn(dashed, cell), place);
  }
  const lineWidth = places.size > CROWD ? 1 / window.devicePixelRatio : 1.4;
  for (const [paths, dashes] of [[solid, []], [dashed, [2, 3]]]) {
    pen.setLineDash(dashes);
    for (const [strokeStyle, path] of paths) Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
  }
  for (const [cell, [x, y]] of style.hasIds ? places : []) {
    view.write(cells.columns.track[cell], [x + view.radius * 0.8, y - view.radius * 0.8], style.colourOf(cell));
  }
  return places;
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
