/* Beside the movie: search, the lineage tree, the divisions, and a plot of the cell that is followed. */

const FAMILIES_SHOWN = 12, DIVISIONS_LISTED = 500, BRANCH_HEIGHT = 16;

function shape(parent, tag, attributes = {}, text = "") {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

/* Time runs across an SVG, between margins. `now` marks the frame in view. */
class TimeAxis {
  constructor(svg, player, left) {
    Object.assign(this, { svg, player, left, span: Math.max(svg.clientWidth - left - 8, 1), last: Math.max(player.data.frames.length - 1, 1) });
    svg.replaceChildren();
    this.now = shape(svg, "line", { y1: 0, y2: "100%", class: "now" });
    this.update();
  }

  x(index) { return this.left + (index / this.last) * this.span; }
  indexAt(event) { return Math.round(((event.clientX - this.svg.getBoundingClientRect().left - this.left) / this.span) * this.last); }
  update() { for (const end of ["x1", "x2"]) this.now.setAttribute(end, this.x(this.player.index)); }
}

const familyOf = (track) => [track, ...track.daughters.flatMap(familyOf)];

/* The family of the cell that is followed, or else the largest ones. */
function drawTree(player) {
  const { cells, followed } = player, svg = byId("tree"), focused = document.activeElement.dataset?.track;
  const axis = new TimeAxis(svg, player, 8), founders = [...cells.tracks.values()].filter((track) => !track.mother);
  const size = new Map(founders.map((one) => [one, familyOf(one).reduce((sum, track) => sum + track.cells.length, 0)]));
  let leaves = 0;

  function branch(track) {
    const daughters = track.daughters.map(branch), middle = track.cells[track.cells.length >> 1];
    const y = daughters.length ? (daughters[0] + daughters.at(-1)) / 2 : ++leaves * BRANCH_HEIGHT;
    const [start, end] = [track.mother?.cells.at(-1) ?? track.cells[0], track.cells.at(-1)].map((cell) => axis.x(cells.indexOf(cell)));
    const group = shape(svg, "g", { role: "button", tabindex: 0, "data-track": track.id, "aria-label": `Cell ${track.id}` });
    const fork = daughters.length ? `M${end} ${daughters[0]}V${daughters.at(-1)}` : "";
    shape(group, "rect", { x: start - 3, y: y - 10, width: end - start + 6, height: BRANCH_HEIGHT - 2 });
    shape(group, "path", { d: `M${start} ${y}H${end}${fork}`, stroke: player.colourOf(middle), "stroke-width": track === followed ? 5 : 2 });
    shape(group, "text", { x: Math.min(start + 3, axis.span - 20), y: y - 4 }, track.id);
    group.onclick = (event) => player.goTo(cells.nearestOf(track, axis.indexAt(event)));
    group.onkeydown = ({ key }) => key === "Enter" && player.goTo(cells.nearestOf(track, player.index));
    if (focused === String(track.id)) group.focus();
    return y;
  }

  (followed ? [followed.founder] : founders.sort((a, b) => size.get(b) - size.get(a)).slice(0, FAMILIES_SHOWN)).forEach(branch);
  svg.style.height = `${(leaves + 1) * BRANCH_HEIGHT}px`;
  byId("tree-title").textContent = followed ? `The family of cell ${followed.id}` : "The largest families. Pick a cell to see its own.";
  return axis;
}

function listDivisions(player) {
  const { cells } = player, list = byId("divisions"), birth = (mother) => mother.daughters[0].cells[0];
  const mothers = [...cells.tracks.values()].filter((track) => track.daughters.length > 1);
  mothers.sort((a, b) => cells.indexOf(birth(a)) - cells.indexOf(birth(b)));
  const next = mothers.findLastIndex((mother) => cells.indexOf(birth(mother)) < player.index);
  const first = clamp(next - DIVISIONS_LISTED / 2, 0, Math.max(mothers.length - DIVISIONS_LISTED, 0));
  const part = mothers.length > DIVISIONS_LISTED ? `, of which the ${DIVISIONS_LISTED} around this frame` : "";
  list.replaceChildren();
  element(list, "p", { textContent: `${mothers.length} division${mothers.length === 1 ? "" : "s"}${part}` });
  for (const mother of mothers.slice(first, first + DIVISIONS_LISTED)) {
    const textContent = `Frame ${cells.frameOf(birth(mother))}: ${mother.id} into ${mother.daughters.map(({ id }) => id).join(" and ")}`;
    element(list, "button", { textContent, onclick: () => player.goTo(mother.cells.at(-1), birth(mother)) });
  }
}

async function drawPlot(player) {
  const { of, names } = await player.measure(byId("plotted").value), { cells, followed } = player;
  const svg = byId("plot"), axis = new TimeAxis(svg, player, 46), bottom = svg.clientHeight - 22;
  const known = followed?.cells.filter((cell) => Number.isFinite(of(cell))) ?? [], values = known.map(of);
  byId("plot-title").textContent = followed ? `Cell ${followed.id}` : "Pick a cell";
  if (!known.length) return axis;
  const low = Math.min(...values), high = Math.max(...values), y = (value) => bottom - ((value - low) / (high - low || 1)) * (bottom - 14);
  const points = known.map((cell) => `${axis.x(cells.indexOf(cell))},${y(of(cell))}`);
  shape(svg, "polyline", { points: [points[0], ...points].join(" "), stroke: player.byLineage(known[0]), "stroke-width": 2 });
  for (const value of new Set([low, high])) shape(svg, "text", { x: 4, y: y(value) + 3 }, names?.[value] ?? rounded(value));
  shape(svg, "text", { x: axis.x(0), y: bottom + 16 }, `frame ${player.data.frames[0]}`);
  shape(svg, "text", { x: axis.x(axis.last), y: bottom + 16, "text-anchor": "end" }, player.data.frames.at(-1));
  svg.onclick = (event) => player.show(axis.indexAt(event));
  return axis;
}

function connectPanel(player) {
  const tabs = [...document.querySelectorAll("[role=tab]")], painters = { lineage: drawTree, divisions: listDivisions, cell: drawPlot };
  let open, axis;
  const paint = async () => { axis = await painters[open]?.(player); };
  const select = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
    open = chosen.getAttribute("aria-controls");
    paint();
  };
  for (const tab of tabs) tab.onclick = () => select(tab);
  for (const name of player.measureNames) element(byId("plotted"), "option", { textContent: name });
  byId("plotted").onchange = paint;
  player.on(["cells", "colour"], paint);
  player.on(["pick"], () => open !== "divisions" && paint()); // that list must keep the focus
  player.on(["frame"], () => axis?.update());
  window.addEventListener("resize", paint);
  select(tabs[0]);

  const search = byId("search");
  search.oninput = () => search.setCustomValidity("");
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    const track = search.value.trim() && player.cells.tracks.get(+search.value);
    search.setCustomValidity(track ? "" : `There is no cell ${search.value}.`);
    if (!search.reportValidity()) return;
    event.preventDefault();
    player.goTo(player.cells.nearestOf(track, player.index));
    player.canvas.focus();
  };
}
