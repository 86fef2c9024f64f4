
/* The list of doubtful links, and corrections made by clicking. */
window.playerReady.then((player) => {
  const { data, columns } = player;
  if (!data.review) return;
  byId("review").hidden = false;
  const corrections = data.review.corrections;
  const frameOf = (row) => data.frames[columns.frame[row]];
  const describe = (row) => `cell ${data.ids[player.owner[row]]} in frame ${frameOf(row)}`;
  const element = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

  function select(rows) {
    player.highlights = rows.sort((a, b) => frameOf(a) - frameOf(b));
    byId("picked").textContent = [
      "Click a cell in the movie, go to a later frame, and click another.",
      rows.length === 1 && `Picked ${describe(rows[0])}. Now click a cell in another frame.`,
      `Picked ${rows.map(describe).join(" and ")}.`,
    ][rows.length];
    byId("must").disabled = byId("must-not").disabled = rows.length < 2;
    byId("save").disabled = !corrections.length;
    byId("corrections").replaceChildren();
    corrections.forEach((fields, k) => {
      const [frame, y, x, next, , , link] = fields;
      const text = `(${+x.toPrecision(4)}, ${+y.toPrecision(4)}), frame ${frame} to ${next}: ${link === "must" ? "linked" : "not linked"}`;
      const item = element(byId("corrections"), "li", { textContent: text });
      element(item, "button", { textContent: "remove", onclick: () => { corrections.splice(k, 1); select([]); } });
    });
    player.draw();
  }

  function correct(link) {
    const ends = player.highlights.flatMap((row) => {
      const [x, y] = player.place(row).map((value, k) => +(value + data.corner[k]).toPrecision(7));
      return [frameOf(row), y, x];
    });
    const earlier = corrections.findIndex((fields) => ends.every((value, k) => value === fields[k]));
    if (earlier >= 0) corrections.splice(earlier, 1);
    corrections.push([...ends, link]);
    select([]);
  }

  for (const [source, target] of data.review.doubts) {
    element(byId("doubts"), "button", {
      textContent: `${columns.confidence[target]}% · ${describe(target)}`,
      onclick: async () => {
        player.setPlaying(false);
        Object.assign(player, { zoom: Math.max(player.zoom, data.review.zoom), centre: player.place(target) });
        await player.show(columns.frame[target]);
        select([source, target]);
        player.canvas.focus();
      },
    });
  }
  player.addEventListener("pick", ({ detail: row }) => {
    if (row < 0 || columns.filled[row]) return select([]);
    const elsewhere = player.highlights.filter((other) => frameOf(other) !== frameOf(row));
    select(elsewhere.length === 1 ? [...elsewhere, row] : [row]);
  });
  byId("must").onclick = () => correct("must");
  byId("must-not").onclick = () => correct("never");
  byId("save").onclick = () => {
    const rows = corrections.map((fields) => [...fields, data.lengthUnit].join(","));
    const lines = ["frame,y,x,next_frame,next_y,next_x,link,length_unit", ...rows];
    const href = URL.createObjectURL(new Blob([lines.join("\n") + "\n"], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "corrections.csv" }).click();
  };
  select([]);
});
