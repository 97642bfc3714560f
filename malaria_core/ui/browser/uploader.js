// Sends files one at a time, each for the specimen that was on screen when it was chosen.
// The queue and its tray belong to the tab, so they outlive the page that began them.
const DONE_SHOWN_MS = 4000;
const batches = new Set();
const tray = document.body.appendChild(make("div", { className: "uploads", role: "status" }));
let queue = Promise.resolve();

class Batch {
  pictures = 0;
  skipped = [];
  failed = [];
  oneSpecimen = false;
  card = tray.appendChild(make("div"));

  // `files` are {path, file}. `onRegistered` hears of the specimen that they start, if they do.
  constructor(target, files, onRegistered) {
    Object.assign(this, target, { onRegistered });
    batches.add(this);
    this.enqueue(files);
  }

  enqueue(files) {
    Object.assign(this, { left: files, total: files.length, failed: [] });
    this.show();
    queue = queue.then(() => this.send());
  }

  address(route, others = {}) {
    const specimen = this.seen ? { specimen: this.seen[0], revision: this.seen[1] } : {};
    return `/uploads/${route}?${new URLSearchParams({ language: LANGUAGE, user: this.user, film: this.film, one_specimen: this.oneSpecimen, ...specimen, ...others })}`;
  }

  // Never throws: a failure comes back as a `problem`.
  async post(route, body, others) {
    try {
      const answer = await fetch(this.address(route, others), { method: "POST", body });
      return answer.status === 401 ? { problem: tr("You have been signed out.") } : await answer.json();
    } catch {
      return { problem: tr("The file could not be read, or the server could not be reached.") };
    }
  }

  async send() {
    const layout = this.oneSpecimen ? {} : await this.post("layout", JSON.stringify(this.left.map(({ path }) => path)));
    if (layout.problem) this.failed = this.left.splice(0).map((item) => ({ ...item, ...layout }));
    while (this.left.length) {
      const { path, file } = this.left[0];
      const answer = file.size > this.mostBytes ? { problem: this.tooLarge } : await this.post("file", file, { path });
      this.left.shift();
      if (answer.problem) this.failed.push({ path, file, ...answer });
      else this.accept(answer);
      this.show();
    }
    this.show();
    if (!this.failed.length && !this.skipped.length) setTimeout(() => this.close(), DONE_SHOWN_MS);
  }

  accept({ seen, accession, pictures, skipped }) {
    if (seen && !this.seen) {
      Object.assign(this, { seen, name: accession });
      this.onRegistered(seen[0]);
    }
    this.pictures += pictures;
    this.skipped.push(...skipped);
  }

  // The specimen then tells everyone which files it never got.
  reportMissing() {
    const paths = [...this.left, ...this.failed.filter(({ mayVouch }) => !mayVouch)].map(({ path }) => path);
    if (this.seen && paths.length) navigator.sendBeacon(this.address("missing"), JSON.stringify(paths));
  }

  close() {
    this.reportMissing();
    batches.delete(this);
    this.card.remove();
  }

  show() {
    const name = make("b", {}, make("bdi", {}, this.name), ": ");
    if (this.left.length) {
      const sent = this.total - this.left.length;
      this.card.className = "notice";
      this.card.replaceChildren(name, tr("uploading {number} of {total}. Keep this tab open.", { number: sent + 1, total: this.total }), make("progress", this.total > 1 ? { value: sent, max: this.total } : {}));
      return;
    }
    const byReason = (items, reason, heading) => [...new Set(items.map(reason))].map((text) => {
      const paths = items.filter((item) => reason(item) === text).map(({ path }) => path);
      return make("p", {}, make("span", { className: "paths" }, `${heading(paths.join(", "))} `), text);
    });
    const button = (text, onclick) => make("button", { onclick }, text);
    const mayVouch = this.failed.some((item) => item.mayVouch);
    const again = () => {
      this.oneSpecimen ||= mayVouch;
      this.enqueue(this.failed);
    };
    this.card.className = `notice ${this.failed.length ? "problem" : this.skipped.length ? "warning" : ""}`;
    this.card.replaceChildren(
      name,
      trn("{n:,} picture arrived.", "{n:,} pictures arrived.", this.pictures),
      make("br"),
      this.failed.length ? button(mayVouch ? tr("They are all of this one specimen") : tr("Try again"), again) : "",
      this.failed.length || this.skipped.length ? button(tr("Close"), () => this.close()) : "",
      ...byReason(this.failed, (item) => item.problem, (paths) => tr("Did not arrive: {paths}.", { paths })),
      ...byReason(this.skipped, (item) => item.reason, (paths) => tr("Skipped: {paths}.", { paths })),
    );
  }
}

addEventListener("beforeunload", (event) => [...batches].some((batch) => batch.left.length) && event.preventDefault());
addEventListener("pagehide", () => batches.forEach((batch) => batch.close()));
// A file that is dropped beside the box must not take the page's place.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());

async function filesBelow(entry) {
  const result = (ask) => new Promise((resolve, reject) => ask(resolve, reject));
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await result(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const files = [];
  for (let some; (some = await result(reader.readEntries.bind(reader))).length; ) {
    for (const inner of some) files.push(...(await filesBelow(inner)));
  }
  return files;
}

async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  return (await Promise.all(items.map(([entry, file]) => (entry?.isDirectory ? filesBelow(entry) : { path: file.name, file })))).flat();
}

async function photograph(video) {
  if (!video.videoWidth) throw new Error(tr("The camera shows no picture yet."));
  const canvas = make("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  const path = `camera ${new Date().toLocaleString("sv").replaceAll(":", ".")}.jpg`;
  return [{ path, file: await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95)) }];
}

export default function ({ data, parentElement, setTriggerValue }) {
  const [drop, hint, input, video, choice, button, status] = [".drop", "span", "input", "video", "select", "button", ".status"].map((part) => parentElement.querySelector(part));
  const isCamera = data.source === "Camera";
  const complain = (what) => (error) => (status.textContent = `${what} ${error.message}`);
  // One object for as long as the page shows one specimen, or none.
  if (JSON.stringify(drop.target) !== JSON.stringify(data.target)) drop.target = data.target;

  async function begin(target, finding) {
    status.textContent = "";
    const files = await finding;
    if (!files.length) throw new Error(tr("There are no files in it."));
    // A browser lists a folder in no useful order. Single files keep the order that was given.
    if (files.some(({ path }) => path.includes("/"))) files.sort((first, second) => first.path.localeCompare(second.path, undefined, { numeric: true }));
    new Batch(target, files, (id) => drop.isConnected && drop.target === target && setTriggerValue("registered", id));
  }
  const add = (target, finding) => begin(target, finding).catch(complain(tr("Nothing was added.")));

  hint.textContent = isCamera ? "" : tr("Drop photographs, a video, a scan, a folder or a ZIP here.");
  button.textContent = { Files: tr("Choose files"), Folder: tr("Choose a folder"), Camera: tr("Take Photo") }[data.source];
  button.onclick = (event) => {
    if (event.detail > 1) return;
    if (isCamera) return add(drop.target, photograph(video));
    input.target = drop.target; // the page can change behind the browser's dialogue
    input.click();
  };
  input.webkitdirectory = data.source === "Folder";
  input.oncancel = () => (input.target = null);
  input.onchange = () => {
    add(input.target ?? drop.target, [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
    Object.assign(input, { target: null, value: "" });
  };
  drop.ondragover = drop.ondragleave = (event) => drop.classList.toggle("over", event.type === "dragover");
  drop.ondrop = (event) => {
    drop.classList.remove("over");
    add(drop.target, dropped(event.dataTransfer));
  };

  choice.onchange = () => startCamera(video, choice, { width: 1920, height: 1080 }).catch(complain(tr("The camera cannot be used.")));
  video.hidden = !isCamera;
  if (isCamera && !video.wanted) choice.onchange();
  if (!isCamera) stopCamera(video);
  if (!isCamera) choice.hidden = true;
  return () => stopCamera(video);
}
