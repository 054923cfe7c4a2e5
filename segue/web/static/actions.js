// Everything that changes the state: what the server pushes, and what the user does.

import { nameOf } from "./labels.js";
import { Link, call, hasToken, openSocket, pathOf, queryOf, setToken } from "./server.js";
import { LISTED_STREAMS, change, chapterAt, firstWordOf, matchesOf, newView, state } from "./state.js";

const KEPT_SCORES = 25000;
const SOUND_PIECE_MS = 500;
const PROBE_MS = 5000;

/** The list may hold this for a moment longer. */
let deleted = null;

const listLink = new Link(
  () => `page/streams?${queryOf({ search: state.search, limit: state.limit })}`,
  (listing) => {
    change(state, { offline: false, ...(listing.streams && { listing }) });
    const first = state.listing?.streams.find(({ stream }) => stream !== deleted);
    if (!state.view && !state.search && first) show(first.stream, "replaceState");
    if (!state.listing?.streams.some(({ stream }) => stream === deleted)) deleted = null;
  },
  () => {
    change(state, { offline: true });
    // A socket cannot tell a refused token from a stopped server.
    call("GET", "streams?limit=0", { timeout: PROBE_MS }).catch(({ status }) => status === 401 && lock());
  },
);
const streamLink = new Link(() => {
  const { stream, info, cursor } = state.view;
  return `page/stream?${queryOf({ stream, epoch: info?.epoch, after: cursor })}`;
}, receive);

function receive(update) {
  const known = state.view.info;
  if (known && known.epoch !== update.info?.epoch) state.view = newView(state.view.stream);
  const { view } = state;
  for (const event of update.events) {
    if (event.type === "line") view.words.splice(event);
    else if (event.type === "score") view.scores.push(event);
    else view.hint = event;
  }
  if (view.scores.length > 1.2 * KEPT_SCORES) view.scores = view.scores.slice(-KEPT_SCORES);
  if (update.chapters) {
    const chapters = Array.from({ length: update.chapter_count }, (_, place) => update.chapters[place] ?? view.chapters[place]);
    change(view, { chapters });
  }
  const { info, cursor, partial, formats } = update;
  if (known?.progress != null && info?.progress === null && view.chosen === null) view.destination = { offset: 0, top: true };
  change(view, { info, cursor, partial, formats });
}

function lock() {
  listLink.close();
  streamLink.close();
  const refusal = hasToken() ? "That token is not right. Enter it alone, with no spaces, quotes or “Bearer”." : "";
  setToken(null);
  change(state, { access: "locked", refusal, offline: false });
}

export async function enter(token) {
  if (token !== undefined) setToken(token.trim() || "?");
  try {
    await call("GET", "streams?limit=0", { timeout: PROBE_MS });
  } catch ({ status }) {
    if (status === 401) return lock();
  }
  change(state, { access: "open", refusal: "" });
  followAddress();
  listLink.open();
}

export function followAddress() {
  if (state.access === "open") show(new URLSearchParams(location.hash.slice(1)).get("stream") || null, "replaceState");
}

export function show(stream, navigate = "pushState") {
  history[navigate](null, "", stream === null ? location.pathname : `#${queryOf({ stream })}`);
  change(state, { view: stream === null ? null : newView(stream) });
  if (stream === null) streamLink.close();
  else streamLink.open();
}

export function searchStreams(search, limit = LISTED_STREAMS) {
  change(state, { search, limit });
  listLink.open();
}

export function report(message, level = "error") {
  change(state, { problems: [...state.problems.filter((known) => known.message !== message), { message, level }] });
}

export const dismiss = (message) => change(state, { problems: state.problems.filter((known) => known.message !== message) });
export const setChoices = (choices) => change(state, { choices });
export const setTab = (tab) => change(state.view, { tab });
export const pin = (chapter) => change(state.view, { chosen: chapter.offset });
export const follow = () => change(state.view, { chosen: null, picked: null, destination: { end: true } });

/** Go to a chapter, or to a section of one. */
export function goTo(part) {
  const { view } = state;
  change(view, { chosen: part.offset, picked: null, destination: { offset: firstWordOf(view, part), top: true, seek: part.start } });
}

export function pick(offset) {
  const { view } = state;
  if (offset === null) change(view, { picked: null });
  else if (view.info.aligned && view.words.at(offset)) change(view, { picked: offset, chosen: offset, destination: { offset } });
}

export function movePlayhead(playhead, playing) {
  const { view } = state;
  if (!view) return;
  const at = (time) => view.chapters.findLast(({ start }) => start <= time + 0.01);
  const crossed = playing && at(playhead) && at(playhead) !== at(view.playhead);
  change(view, { playhead, ...(crossed && { chosen: at(playhead).offset }) });
}

export function find(query) {
  change(state.view, { query, match: -1 });
  nextMatch(1);
}

export function nextMatch(step) {
  const { view } = state;
  const matches = matchesOf(view);
  if (!matches.length) return;
  const match = (view.match + step + matches.length) % matches.length;
  const { offset, chapter } = matches[match];
  const chosen = chapter?.offset ?? (view.info.aligned ? offset : view.chosen);
  change(view, { match, chosen, tab: "transcript", destination: { offset, top: Boolean(chapter) } });
}

let queue = Promise.resolve();

/** Requests about the stream on show run in the order that the user made them. Resolves to nothing on failure. */
function ask(method, path, query, options) {
  const { view } = state;
  change(view, { busy: view.busy + 1 });
  return (queue = queue
    .then(() => call(method, `${pathOf(view.stream)}${path}?${queryOf({ ...query, epoch: view.info.epoch })}`, options))
    .catch((error) => (error.status === 401 ? lock() : report(error.message)))
    .finally(() => change(view, { busy: view.busy - 1 })));
}

export async function edit(request) {
  const { view } = state;
  const answer = await ask("POST", "/edits", {}, { body: JSON.stringify(request) });
  if (!answer || !["add", "move"].includes(request.type)) return;
  const offset = request.to ?? request.offset;
  change(view, { chosen: offset, picked: null, destination: { offset } });
}

export function moveStart(chapter, step) {
  return edit({ type: "move", offset: chapter.offset, to: state.view.words.sentenceStart(chapter.offset + step, step) });
}

/** The chapter whose start is nearest to a word. The first chapter's start stays. */
export function nearestStart(view, offset) {
  const place = view.chapters.indexOf(chapterAt(view, offset));
  const near = view.chapters.slice(Math.max(1, place), place + 2);
  return near.sort((one, other) => Math.abs(one.offset - offset) - Math.abs(other.offset - offset))[0];
}

export const undo = () => ask("DELETE", "/edits/last");
export const replay = () => ask("POST", "/replay");

export async function remove() {
  const { view } = state;
  if (!confirm(`Delete “${nameOf(view)}”, with its edits? This cannot be undone.`)) return;
  if (!(await ask("DELETE", "")) || state.view?.stream !== view.stream) return;
  deleted = view.stream;
  show(null, "replaceState");
}

export async function download(format, skip) {
  const answer = await ask("GET", "/chapters", { format, skip }, { responseType: "blob" });
  if (!answer) return;
  const link = document.createElement("a");
  link.download = decodeURIComponent(answer.getResponseHeader("Content-Disposition").split("''")[1]);
  link.href = URL.createObjectURL(answer.response);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  const warning = answer.getResponseHeader("Segue-Warning");
  if (warning) report(warning, "warning");
}

const choicesQuery = () => ({ ...state.choices, agenda: state.choices.agenda && JSON.stringify(state.choices.agenda) });

export async function upload(files) {
  const sending = files.map((file) => ({ file, share: 0 }));
  change(state, { uploads: [...state.uploads, ...sending] });
  for (const entry of sending) {
    const { file } = entry;
    try {
      const largest = state.listing?.largest_upload;
      if (file.size > largest) throw new Error(`it is over ${largest / 2 ** 30} GiB. Chapter it with \`segue segment\`.`);
      const path = `transcripts?${queryOf({ ...choicesQuery(), name: file.name, wait: false })}`;
      const answer = await call("POST", path, { body: file, onProgress: (share) => change(entry, { share }) });
      show(answer.response[0].stream);
      // Another file may take its place on the page at once.
      if (files.length > 1) for (const notice of answer.response[0].notices) report(notice, "warning");
    } catch ({ message }) {
      report(message.startsWith(file.name) ? message : `${file.name}: ${message}`);
    }
    change(state, { uploads: state.uploads.filter((other) => other !== entry) });
  }
}

let stopSpeaking = () => {};

export async function toggleMicrophone() {
  if (state.speaking) return stopSpeaking();
  if (!navigator.mediaDevices) return report("A browser gives its microphone only to pages on localhost or HTTPS.");
  change(state, { speaking: true });
  let sound;
  try {
    sound = await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch ({ name }) {
    change(state, { speaking: false });
    return report(name === "NotAllowedError" ? "Allow this page to use the microphone, and try again." : "No microphone could be opened.");
  }
  const container = ["webm", "ogg", "mp4"].find((name) => MediaRecorder.isTypeSupported(`audio/${name}`));
  const recorder = new MediaRecorder(sound, { mimeType: `audio/${container}` });
  const socket = openSocket(`page/microphone?${queryOf({ ...choicesQuery(), container })}`);
  let expected = false;
  stopSpeaking = () => {
    stopSpeaking = () => {};
    if (recorder.state === "inactive") socket.close();
    else recorder.stop();
    for (const track of sound.getTracks()) track.stop();
    expected = true;
    change(state, { speaking: false });
  };
  recorder.ondataavailable = ({ data }) => socket.send(data);
  recorder.onstop = () => socket.send("end");
  socket.onmessage = ({ data }) => {
    const { type, stream, message } = JSON.parse(data);
    if (type === "error") {
      report(message);
      stopSpeaking();
    } else {
      recorder.start(SOUND_PIECE_MS);
      show(stream);
    }
  };
  socket.onclose = () => {
    if (expected) return;
    report("The microphone lost its connection to the server. What was said until then is kept.");
    stopSpeaking();
  };
}
