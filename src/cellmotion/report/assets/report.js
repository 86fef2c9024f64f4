/* The report's player, whose frames are in the page, and the marks that are made in it. */

const LINKS = { same: "the same cell", daughter: "mother and daughter", must: "linked", never: "not linked" };

/* Rows of corrections.csv: those that the run followed, and those made since, which the browser keeps. */
class Marks {
  constructor(data) {
    this.key = ["cellmotion", location.pathname, document.title, data.frames.at(-1)].join(" ");
    this.followed = data.marks.corrections.map((fields) => [...fields, data.lengthUnit]);
    this.tolerance = data.pixel[0] / 4;
    this.read();
  }

  read() {
    let kept = null;
    try { kept = JSON.parse(localStorage.getItem(this.key)); } catch { /* `write` tells of this */ }
    this.rows = kept?.rows ?? [];
    const isNew = (row) => ![...this.rows, ...(kept?.followed ?? [])].some((known) => this.areAlike(known, row));
    this.rows.unshift(...this.followed.filter(isNew));
  }

  /* Whether they are of the same two cells. */
  areAlike(one, other) {
    const isFrame = (k) => k % 3 === 0;
    return one.slice(0, 6).every((value, k) => Math.abs(value - other[k]) <= (isFrame(k) ? 0 : this.tolerance));
  }

  /* In place of any earlier mark on those cells. Another tab may have made some. */
  write(row, isRemoved = false) {
    if (this.isKept !== false) this.read();
    this.rows = [...this.rows.filter((known) => !this.areAlike(known, row)), ...(isRemoved ? [] : [row])];
    try {
      localStorage.setItem(this.key, JSON.stringify({ rows: this.rows, followed: this.followed }));
    } catch {
      this.isKept = false;
    }
  }

  save() {
    const lines = ["frame,y,x,next_frame,next_y,next_x,link,length_unit", ...this.rows.map((fields) => fields.join(","))];
    const href = URL.createObjectURL(new Blob([lines.join("\n") + "\n"], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "corrections.csv" }).click();
  }
}

function connectMarks(player) {
  const { data, cells } = player, marks = new Marks(data), buttons = document.querySelectorAll("[data-link]");
  const pair = () => [...player.picked].sort((a, b) => cells.indexOf(a) - cells.indexOf(b));

  function update() {
    const picked = pair(), isPair = picked.length === 2 && cells.indexOf(picked[0]) !== cells.indexOf(picked[1]);
    const said = `Picked ${picked.map((cell) => cells.describe(cell)).join(" and ")}.`;
    byId("picked").textContent = isPair ? said : picked.length ? `${said} Now pick one in another frame.` : "Pick a cell, and then one in another frame.";
    buttons.forEach((button) => (button.disabled = !isPair));
    byId("save").disabled = !marks.rows.length;
    byId("not-kept").hidden = marks.isKept !== false;
    byId("corrections").replaceChildren();
    for (const row of marks.rows) {
      const [frame, y, x, next, , , link] = row;
      const textContent = `(${+x.toPrecision(4)}, ${+y.toPrecision(4)}), frame ${frame} to ${next}: ${LINKS[link]}`;
      const onclick = () => { marks.write(row, true); update(); };
      element(element(byId("corrections"), "li", { textContent }), "button", { textContent: "remove", onclick });
    }
  }

  for (const button of buttons) {
    button.onclick = () => {
      const ends = pair().flatMap((cell) => {
        const [x, y] = cells.place(cell).map((value, axis) => +(value + data.corner[axis]).toPrecision(8));
        return [cells.frameOf(cell), y, x];
      });
      marks.write([...ends, button.dataset.link, data.lengthUnit]);
      player.pick([]);
      player.canvas.focus({ preventScroll: true });
    };
  }
  for (const [earlier, later] of data.marks.doubts) {
    const textContent = `${cells.columns.confidence[later]}% · ${cells.describe(later)}`;
    element(byId("doubts"), "button", { textContent, onclick: () => { player.goTo(earlier, later); player.canvas.focus(); } });
  }
  byId("save").onclick = () => marks.save();
  byId("marking").hidden = false;
  window.addEventListener("storage", () => { marks.read(); update(); });
  player.on(["pick"], update);
  update();
}

window.playerReady = (async () => {
  const data = JSON.parse(byId("player-data").textContent);
  const source = { picture: (index) => data.pictures[index], outlines: (index) => data.outlines[index], measure: (name) => data.measures[name] };
  const player = await startPlayer(data, source, byId("movie"));
  showKey(byId("legend"), data.legend);
  if (data.marks) connectMarks(player);
  return player;
})();
