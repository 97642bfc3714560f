// Frames wait in the browser's database until the server has them, so a dropped connection or a
// reload loses none. Each belongs to one specimen and patient, and goes to no other.
const KEPT_MS = 24 * 3600 * 1000;
const RETRY_MS = 1000;
const ANSWER_MS = 60000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const finished = (request, event = "onsuccess") => new Promise((resolve, reject) => {
  request[event] = () => resolve(request.result);
  request.onerror = request.onabort = () => reject(request.error);
});

// Never throws. With no connection, the status is 0.
async function ask(path, body) {
  try {
    const answer = await fetch(`${location.pathname}/${path}?language=${LANGUAGE}`, {
      method: body ? "POST" : "GET",
      body,
      headers: { Authorization: `Bearer ${location.hash.slice(1)}` },
      signal: AbortSignal.timeout(body ? ANSWER_MS : ANSWER_MS / 10),
    });
    return { ...(await answer.json()), status: answer.status };
  } catch {
    return { status: 0 };
  }
}

class Outbox {
  keys = []; // of this owner's frames, in order: [time, owner, digest]
  #untried = new Set();
  #digests = new Set();
  #isSending = false;

  // `onAnswer` hears what the server said to each frame.
  static async open(owner, onAnswer) {
    const opening = indexedDB.open("capture");
    opening.onupgradeneeded = () => opening.result.createObjectStore("frames");
    const outbox = Object.assign(new Outbox(), { owner, onAnswer, database: await finished(opening) });
    await outbox.#change((frames) => frames.delete(IDBKeyRange.upperBound([Date.now() - KEPT_MS])));
    outbox.keys = (await finished(outbox.#frames().getAllKeys())).filter((key) => key[1] === owner);
    outbox.#send();
    return outbox;
  }

  async add(blob) {
    const bytes = await blob.arrayBuffer();
    const digest = [...new Uint8Array(await crypto.subtle.digest("SHA-256", bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    if (this.#digests.has(digest)) return; // a camera that froze gives the very same frame again
    this.#digests.add(digest);
    const key = [Date.now(), this.owner, digest];
    await this.#change((frames) => frames.put(bytes, key));
    this.#untried.add(key);
    this.keys.push(key);
    this.#send();
  }

  #frames(mode) {
    return this.database.transaction("frames", mode).objectStore("frames");
  }

  #change(action) {
    const frames = this.#frames("readwrite");
    action(frames);
    return finished(frames.transaction, "oncomplete");
  }

  async #send() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.keys.length) {
      const [key] = this.keys;
      const answer = await this.#deliver(key);
      if ([200, 422].includes(answer.status)) {
        await this.#change((frames) => frames.delete(key));
        this.keys.shift();
      }
      this.onAnswer(answer);
      if ([403, 409].includes(answer.status)) break;
      if (this.keys[0] === key) await sleep(RETRY_MS);
    }
    this.#isSending = false;
  }

  // Only the answer may have been lost, so the server is asked before a frame goes again.
  async #deliver(key) {
    if (!this.#untried.delete(key)) {
      const known = await ask(`frames/${key[2]}`);
      if (known.status !== 200 || known.received) return known;
    }
    const bytes = await finished(this.#frames().get(key));
    return bytes ? ask("frames", bytes) : { status: 200 }; // another tab has sent it
  }
}
