/* The question in hand, with a strip of crops around its event, and the list of those to come. */

const TOPICS = { link: "Link", division: "Division", end: "End", start: "Start", cell: "Cell" };
const CROPS = 7, CROP_RADII = 9, JUDGED_SHOWN = 4;

class Queue {
  constructor(review) {
    Object.assign(this, { review, player: review.player, waiting: [], judged: [], question: null, skipped: new Set() });
  }

  static nameOf([topic, cell]) { return `${topic} ${cell}`; }
  get position() { return this.waiting.findIndex(([topic, cell]) => topic === this.question?.topic && cell === this.question.cell); }

  /* After an edit. The movie goes to the next question only if the user is working through them. */
  async update({ queue, question }, isFollowed) {
    const next = queue.find((entry) => !this.skipped.has(Queue.nameOf(entry))) ?? queue[0];
    this.waiting = queue;
    await (next === queue[0] ? this.present(question, isFollowed) : this.ask(next, isFollowed));
  }

  async ask([topic, cell], isFollowed = true) {
    this.question = null;
    await this.present(await this.review.get(`question?topic=${topic}&cell=${cell}`), isFollowed);
  }

  step(by) {
    const now = this.position, next = this.waiting[now + by];
    if (!next) return;
    if (now >= 0 && by > 0) this.skipped.add(Queue.nameOf(this.waiting[now]));
    this.skipped.delete(Queue.nameOf(next));
    this.ask(next);
  }

  async present(question, isFollowed) {
    this.question = question;
    if (question && question.lost !== null) question.answers.push({ key: "p", text: "it is at the cross, in the frame shown", other: null });
    byId("asked").textContent = question?.text ?? "Nothing is left to ask.";
    byId("answers").replaceChildren();
    for (const answer of question?.answers ?? []) {
      const button = element(byId("answers"), "button", { onclick: () => this.answer(answer) });
      element(button, "kbd", { textContent: answer.key });
      button.append(answer.text);
    }
    this.list();
    byId("strip").replaceChildren();
    if (question && isFollowed) await this.player.goTo(question.cell);
    this.drawn = this.drawStrip(); // the next edit need not wait for it
  }

  answerTo(key) {
    const answer = this.question?.answers.find((one) => one.key.toUpperCase() === key);
    return answer && (() => this.answer(answer));
  }

  answer({ edit, places, text }) {
    const entry = this.waiting[this.position], number = this.review.status.edits;
    const options = { isFollowed: true, made: () => this.judged.push({ entry, text, number }) }, { cross } = this.review;
    if (edit) return this.review.edit(edit, places, options);
    return cross ? this.review.edit("continue", [this.question.lost, cross], options) : this.review.say("Click on the cell first.", true);
  }

  list() {
    const list = byId("queue"), label = ([topic, , track, frame]) => `${TOPICS[topic]} · cell ${track} · frame ${frame}`;
    this.judged = this.judged.filter(({ number }) => number < this.review.status.edits);
    list.replaceChildren();
    for (const { entry, text } of this.judged.slice(-JUDGED_SHOWN)) {
      element(list, "p", { className: "judged", textContent: `✓ ${label(entry)}: ${text}` });
    }
    const position = this.position;
    this.waiting.forEach((entry, k) => {
      const button = element(list, "button", { textContent: label(entry), tabIndex: -1, onclick: () => this.ask(entry) });
      if (k === position) Object.assign(button, { className: "current" }).scrollIntoView({ block: "nearest" });
    });
  }

  /* The frames next to the event, and those of the cells that the answers name. The white ring is the cell in question,
     and a dashed one is where it was followed to. */
  async drawStrip() {
    const { question, player } = this, { cells, data } = player;
    if (!question) return byId("strip").replaceChildren();
    const event = cells.indexOf(question.cell), centre = cells.place(question.cell), track = cells.trackOf(question.cell);
    const named = question.answers.filter(({ other }) => other !== null);
    const trail = question.answers.find(({ edit }) => edit === "add")?.places.slice(1) ?? [];
    const around = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6].map((by) => event + by).filter((index) => index in data.frames);
    const last = trail.slice(-1).map(([frame]) => data.frames.indexOf(frame));
    const wanted = new Set([...around.slice(0, 3), ...named.map(({ other }) => cells.indexOf(other)), ...last, ...around]);
    const indices = [...wanted].slice(0, CROPS).sort((a, b) => a - b);
    const others = [cells.before(question.cell), ...named.map(({ other }) => other)].filter((cell) => cell !== NONE);
    const inView = [...others.map((cell) => cells.place(cell)), ...trail.map((place) => this.review.toField(place))];
    const reach = Math.max(0, ...inView.flatMap((place) => place.map((value, axis) => Math.abs(value - centre[axis]))));
    const side = Math.max(CROP_RADII * data.radius, 2 * reach + 4 * data.radius);
    byId("strip").replaceChildren();
    await Promise.all(indices.map(async (index) => {
      const canvas = element(byId("strip"), "canvas", { className: index === event ? "event" : "" });
      const frame = await player.load(index);
      if (!canvas.isConnected || !cells.exists(question.cell)) return;
      const view = new View(canvas, centre, Math.min(canvas.clientWidth, canvas.clientHeight) / side, data.radius);
      const places = drawFrame(view, cells, frame, { ...player.style, tail: 0, hasIds: false });
      for (const cell of track.cells.filter((one) => places.has(one))) view.encircle(places.get(cell));
      for (const { key, other } of named.filter(({ other }) => places.has(other))) view.write(key, places.get(other), "#F0E442");
      for (const place of trail.filter(([number]) => number === data.frames[index])) view.encircle(view.toScreen(this.review.toField(place)), true, "#F0E442");
      view.write(data.frames[index], [4, 13]);
      canvas.onclick = ({ offsetX, offsetY }) => { player.cursor = view.toField([offsetX, offsetY]); player.show(index); };
    }));
  }
}
