/* The player's buttons, mouse and keys. */

const CURSOR_STEP = 6; // screen pixels

function connectMouse(player) {
  const { canvas } = player, pointOf = (event) => [event.offsetX, event.offsetY];
  let drag = null;
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // the page scrolls; a pinch comes with Ctrl
    event.preventDefault();
    player.zoomBy(Math.exp(-clamp(event.deltaY, -25, 25) / 120), player.view.toField(pointOf(event)));
  }, { passive: false });
  canvas.onpointerdown = (event) => {
    drag = { from: pointOf(event), held: player.view.toField(pointOf(event)), hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const point = pointOf(event);
    if (!drag) return player.frame && player.hover(point);
    drag.hasMoved ||= Math.hypot(point[0] - drag.from[0], point[1] - drag.from[1]) > 4;
    if (!drag.hasMoved) return;
    player.moveTo(player.view.toField(point).map((now, axis) => player.centre[axis] + drag.held[axis] - now));
    player.draw();
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.hasMoved) player.pickAt(pointOf(event), event.shiftKey);
    drag = null;
  };
  canvas.onpointerleave = () => player.frame && player.hover([-1e6, -1e6]);
}

/* A key is named as in "Shift+A" or "ArrowLeft". Where a field or a button has its own use for it, it has no name. */
function keyOf(event) {
  const { key, target } = event;
  const isTyped = target.matches("select, input[type=search]") || (target.matches("[type=range]") && key.startsWith("Arrow"));
  const isPressed = target.matches("button, a, input, summary, [role=button]") && [" ", "Enter"].includes(key);
  if (isTyped || isPressed || event.altKey || target.closest("dialog")) return null;
  const isLetter = /^[a-z]$/i.test(key), hasShift = event.shiftKey && (isLetter || key.length > 1);
  return (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (hasShift ? "Shift+" : "") + (isLetter ? key.toUpperCase() : key);
}

/* `actionOf` gives what a key does, if anything. */
function onKeys(area, actionOf) {
  area.addEventListener("keydown", (event) => {
    const action = !event.defaultPrevented && actionOf(keyOf(event), event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function connectKeys(player, area) {
  const go = (index) => { player.setPlaying(false); player.show(index); };
  const putCursor = (place) => {
    player.cursor = place;
    if (!player.view.shows(player.view.toScreen(place), -20)) player.moveTo(place);
    player.canvas.focus({ preventScroll: true });
    player.draw();
  };
  const cursorPoint = () => player.view.toScreen(player.cursor ?? player.centre);
  const nudge = (...way) => putCursor(player.view.toField(cursorPoint().map((value, axis) => value + CURSOR_STEP * way[axis])));
  const toNextCell = (step) => {
    const cells = player.cells.inFrame[player.index], now = cells.indexOf(player.cellAt(cursorPoint()));
    if (!cells.length) return;
    const next = cells.at((now + step) % cells.length), place = player.places.get(next);
    putCursor(place ? player.view.toField(place) : player.cells.place(next));
    player.hover(cursorPoint());
  };
  const keys = {
    ArrowLeft: () => go(player.wanted - 1),
    ArrowRight: () => go(player.wanted + 1),
    Home: () => go(0),
    End: () => go(Infinity),
    " ": () => byId("play").click(),
    "+": () => byId("zoom-in").click(),
    "=": () => byId("zoom-in").click(),
    "-": () => byId("zoom-out").click(),
    0: () => byId("fit").click(),
    I: () => byId("ids").click(),
    O: () => byId("marks").click(),
    "/": () => byId("search").select(),
    "Shift+ArrowLeft": () => nudge(-1, 0),
    "Shift+ArrowRight": () => nudge(1, 0),
    "Shift+ArrowUp": () => nudge(0, -1),
    "Shift+ArrowDown": () => nudge(0, 1),
    ",": () => toNextCell(-1),
    ".": () => toNextCell(1),
    Enter: () => player.pickAt(cursorPoint(), false),
    "Shift+Enter": () => player.pickAt(cursorPoint(), true),
    Escape: () => { player.cursor = null; player.pick([]); },
  };
  onKeys(area, (key) => keys[key]);
}

/* Keys count while the focus is in `area`. */
async function startPlayer(data, source, area) {
  const player = (window.player = new Player(await Cells.of(data), source));
  byId("play").onclick = () => player.setPlaying(!player.playing);
  byId("slider").oninput = ({ target }) => { player.setPlaying(false); player.show(+target.value); };
  byId("tail").onchange = byId("marks").onchange = byId("ids").onchange = () => player.draw();
  byId("colour").onchange = ({ target }) => player.colourBy(target.value);
  if (player.data.colour) player.colourBy((byId("colour").value = player.data.colour));
  byId("zoom-in").onclick = () => player.zoomBy(1.5);
  byId("zoom-out").onclick = () => player.zoomBy(1 / 1.5);
  byId("fit").onclick = () => player.zoomBy(0);
  new ResizeObserver(() => player.draw()).observe(player.canvas);
  connectMouse(player);
  connectKeys(player, area);
  connectPanel(player);
  await player.show(0);
  return player;
}
