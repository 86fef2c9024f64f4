/* The review page: the report's player on a server, which makes every edit and says what changed. */

const UNREACHABLE = "The server does not answer. Every edit that showed is saved: start 'cellmotion review' again.";

/* Each tool's edit, label and key; what it needs; and its places, from the picked cells, the cell in this frame and the cross. */
const TOOLS = [
  ["join", "Join", "J", "Pick a cell, and then the same one in another frame.", ({ picked }) => picked.length === 2 && picked],
  ["cut", "Cut", "C", "Pick two cells that are not the same, or the first cell after a wrong link.",
    ({ picked, cell, cells }) => (picked.length === 2 ? picked : cell !== NONE && cells.before(cell) !== NONE && [cells.before(cell), cell])],
  ["divide", "Division", "D", "Pick the mother, then a daughter, and with Shift the other.",
    ({ picked, cells }) => picked.length > 1 && [...picked].sort((a, b) => cells.indexOf(a) - cells.indexOf(b))],
  ["death", "Death", "K", "Pick the cell in its last frame.", ({ cell }) => cell !== NONE && [cell]],
  ["add", "Add", "A", "Put the cross on the missed cell.", ({ cross }) => cross && [cross]],
  ["remove", "Remove", "R", "Pick the cell to remove from this frame.", ({ cell }) => cell !== NONE && [cell]],
  ["debris", "Debris", "X", "Pick the track that is no cell.", ({ picked }) => picked.length && picked.slice(-1)],
  ["move", "Move", "V", "Pick a cell, and put the cross where it belongs.", ({ cell, cross }) => cell !== NONE && cross && [cell, cross]],
  ["split", "Split", "S", "Pick the outline that holds two cells.", ({ cell }) => cell !== NONE && [cell]],
  ["merge", "Merge", "M", "Pick a cell, and with Shift its other piece.", ({ picked }) => picked.length === 2 && picked],
  ["confirm", "Confirm", "Y", "Pick a track that is right throughout.", ({ picked }) => picked.length && picked.slice(-1)],
  ["frame", "Frame is right", "F", "Every cell of this frame is right, and none is missing.", ({ frame }) => [[frame, 0, 0]]],
];

class Review {
  async start(data) {
    this.status = data;
    this.player = await startPlayer(data, this, document.body);
    this.queue = new Queue(this);
    this.connect();
    await this.took(data, true);
    return this.player;
  }

  /* ---- The server, and the player's source */

  async get(path, body) {
    const options = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(path, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
    if (!response.ok) throw Object.assign(new Error(await response.text()), { isStale: response.status === 409 });
    return response.json();
  }

  picture(index) {
    const boxes = [...document.querySelectorAll("#legend input")];
    const channels = boxes.length ? boxes.flatMap((box, k) => (box.checked ? [k] : [])) : this.status.shown;
    return `picture/${index}?channels=${channels}&gain=${2 ** byId("gain").value}`;
  }

  outlines(index) { return this.get(`outlines/${index}`); }
  measure(name) { return this.get(`measure?name=${encodeURIComponent(name)}`); }

  /* ---- Editing */

  say(text, isFault = false) { Object.assign(byId("said"), { textContent: text, title: text, className: isFault ? "fault" : "" }); }

  /* One at a time: a key that is pressed meanwhile was meant for what is no longer shown. */
  async edit(edit, places = [], { isFollowed = false, made } = {}) {
    if (this.isBusy) return;
    this.isBusy = true;
    try {
      const reply = await this.get("edit", { revision: this.status.revision, edit, places });
      made?.();
      await this.player.patch(reply.patch);
      this.say([`Saved: ${reply.did}`, ...reply.consequences].join("; ") + ".");
      await this.took(reply, isFollowed);
    } catch (error) {
      if (error.isStale) await this.catchUp();
      this.say(error.message, true);
    } finally {
      this.isBusy = false;
    }
  }

  async took(status, isFollowed) {
    const { edits, undone, open, remaining } = Object.assign(this.status, status);
    byId("undo").disabled = !edits;
    byId("redo").disabled = !undone;
    byId("progress").textContent = `${edits} edit${edits === 1 ? "" : "s"} · ${open} to look at · about ${remaining} wrong links remain`;
    await this.queue.update(status, isFollowed);
  }

  /* With the edits of another tab. */
  async catchUp() {
    const data = await this.get("data");
    this.player.cells.columns = (await Cells.of(data)).columns;
    this.player.picked = [];
    await this.player.patch({ cells: [] });
    await this.took(data, false);
  }

  /* The server's places are (frame, y, x), in pixels of the movie. */
  get cross() {
    const { cursor, index, data } = this.player;
    return cursor && [data.frames[index], ...cursor.map((value, axis) => (value + data.corner[axis]) / data.moviePixel[axis]).reverse()];
  }

  toField(place) {
    const { moviePixel, corner } = this.player.data;
    return place.slice(-2).reverse().map((value, axis) => value * moviePixel[axis] - corner[axis]);
  }

  use([edit, , , needs, placesOf]) {
    const { picked, current, cells, index, data } = this.player, frame = data.frames[index], { cross } = this;
    const places = placesOf({ picked, cell: current, cells, cross, frame });
    return places ? this.edit(edit, places) : this.say(needs, true);
  }

  async finish() {
    this.say("Updating the tables and figures…");
    await this.get("../finish", {});
    this.say("The tables and figures are up to date. ");
    element(byId("said"), "a", { textContent: "Open the report", href: byId("finish").dataset.results });
  }

  async teach() {
    byId("lesson").querySelector("code").textContent = await this.get("teach", {});
    byId("lesson").showModal();
  }

  connect() {
    const { player, queue, status } = this, keys = {};
    for (const tool of TOOLS) {
      const [edit, label, key, title] = tool;
      const button = element(byId("tools"), "button", { id: `tool-${edit}`, title, onclick: (keys[`Shift+${key}`] = () => this.use(tool)) });
      element(button, "kbd", { textContent: `⇧${key}` });
      button.append(label);
    }
    const redraw = async () => { await player.reloadPictures(); await queue.drawStrip(); };
    status.legend.forEach(([name, colour], k) => {
      const label = element(byId("legend"), "label"), box = element(label, "input", { type: "checkbox", checked: status.shown.includes(k) });
      box.style.accentColor = colour;
      box.onchange = () => (byId("legend").querySelector(":checked") ? redraw() : (box.checked = true));
      label.append(name);
    });
    byId("gain").onchange = redraw;
    byId("undo").onclick = keys.Z = keys["Ctrl+Z"] = () => this.edit("undo");
    byId("redo").onclick = keys["Shift+Z"] = keys["Ctrl+Shift+Z"] = () => this.edit("redo");
    byId("finish").onclick = () => this.finish();
    byId("teach").onclick = () => this.teach();
    keys.ArrowDown = () => queue.step(1);
    keys.ArrowUp = () => queue.step(-1);
    keys.Q = () => queue.question && player.goTo(queue.question.cell);
    // A key that is held down must not answer questions unseen.
    onKeys(document.body, (key, { repeat }) => !repeat && (keys[key] ?? queue.answerTo(key)));
    window.addEventListener("unhandledrejection", (event) => { event.preventDefault(); this.say(event.reason.message, true); });
    player.canvas.focus();
  }
}

window.playerReady = (window.review = new Review()).start(JSON.parse(byId("player-data").textContent));
