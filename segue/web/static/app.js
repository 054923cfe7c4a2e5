// Asks the server what is new, and keeps the page in step.

import { drawChart } from "./chart.js";
import { $, element, hueOf, placeOf, setText, stamp, sync, titleOf } from "./dom.js";
import { drawTranscript, wordsOf } from "./transcript.js";

const POLL_MS = 400;
const LISTED_STREAMS = 200;
const KEPT_WORDS = 250000;

/** The stream on show. An answer for an earlier one is dropped. */
let shown = null;

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}`, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  $("login").hidden = response.status !== 401;
  $("layout").hidden = response.status === 401;
  if (!response.ok) throw Object.assign(new Error((await response.json()).message), { status: response.status });
  return response;
}

const get = async (path) => (await call(path)).json();
const pathOf = (stream) => `streams/${encodeURIComponent(stream)}`;

function select(stream) {
  shown = { stream, epoch: null, words: [], scores: [], following: true, chosen: null };
  history.replaceState(null, "", `#${new URLSearchParams({ stream })}`);
  for (const id of ["sections", "timeline", "chapters"]) $(id).replaceChildren();
}

async function refresh() {
  const streams = await get(`streams?${new URLSearchParams({ search: $("search").value, limit: LISTED_STREAMS })}`);
  if (!shown && streams.length) select(streams[0].stream);
  drawStreams(streams);
  const view = shown;
  if (!view) return;
  const next = (items) => (items.at(-1)?.offset ?? -1) + 1;
  const from = { lines_from: next(view.words), scores_from: next(view.scores) };
  const [detail, progress] = await Promise.all([
    get(pathOf(view.stream)),
    get(`${pathOf(view.stream)}/transcript?${new URLSearchParams(from)}`),
  ]).catch((error) => {
    if (error.status === 404 && view === shown) shown = null;
    throw error;
  });
  if (view !== shown || from.lines_from !== next(view.words) || from.scores_from !== next(view.scores)) return;
  if (view.epoch !== null && view.epoch !== progress.epoch) {
    select(view.stream);
    return refresh();
  }
  view.epoch = progress.epoch;
  view.words = view.words.concat(progress.lines.flatMap(wordsOf)).slice(-KEPT_WORDS);
  view.scores = view.scores.concat(progress.scores).slice(-KEPT_WORDS / 10);
  drawStream(detail, progress);
}

function drawStreams(streams) {
  const create = ({ stream }) => {
    const button = element("button", element("b", stream), element("span"));
    button.onclick = () => {
      select(stream);
      update();
    };
    return element("li", button);
  };
  sync($("streams"), streams, (summary) => summary.stream, create, ({ firstChild: button }, summary) => {
    button.classList.toggle("open", summary.open);
    button.ariaCurrent = summary.stream === shown?.stream;
    const topic = summary.current ? titleOf(summary.current) : "Listening…";
    setText(button.lastChild, summary.open ? topic : `Ended · ${summary.chapters} chapter${summary.chapters === 1 ? "" : "s"}`);
  });
  $("empty").hidden = Boolean(shown);
  if (!shown) $("stream").hidden = true;
}

function drawStream(detail, progress) {
  const { segments } = detail;
  const topic = detail.open ? detail.current : (segments.find(({ index }) => index === shown.chosen) ?? segments[0]);
  $("stream").hidden = false;
  $("state").classList.toggle("open", detail.open);
  setText($("state"), detail.open ? "Live" : "Ended");
  setText($("name"), detail.stream);
  setText($("clock"), detail.time === null ? `${detail.words} words` : stamp(detail.time));
  setText($("topic"), topic ? titleOf(topic) : "Listening…");
  sync($("keywords"), [...new Set(topic?.keywords)], (word) => word, (word) => element("li", word), () => {});
  drawChart(detail, shown.scores, goTo);
  drawTranscript(segments, shown.words, progress.aligned);
  setText($("partial"), progress.partial);

  const create = (segment) => {
    const button = element("button", element("time", placeOf(segment)), element("span"));
    button.dataset.hue = hueOf(segment);
    button.onclick = () => goTo(segment.index);
    return element("li", button);
  };
  sync($("chapters"), segments, (segment) => segment.index, create, ({ firstChild: button }, segment) => {
    button.ariaCurrent = segment.index === (shown.chosen ?? topic.index);
    setText(button.lastChild, titleOf(segment));
  });
  $("follow").hidden = shown.following || !detail.open;
  if (shown.following && detail.open) for (const id of ["transcript", "chapters"]) $(id).scrollTop = $(id).scrollHeight;
}

function goTo(index) {
  Object.assign(shown, { following: false, chosen: index });
  const section = [...$("sections").children].find((node) => node.key === index);
  $("transcript").scrollTop = section.offsetTop;
  $("transcript").scrollIntoView({ block: "nearest" });
  update();
}

async function update() {
  try {
    await refresh();
    setText($("connection"), "");
  } catch (error) {
    setText($("connection"), error.status ? "" : "Reconnecting…");
  }
}

/** Run what the user asked for, and show why if it fails. */
async function attempt(action) {
  $("problem").hidden = true;
  try {
    await action();
  } catch (error) {
    setText($("problem"), error.message);
    $("problem").hidden = false;
  }
}

const upload = (file) =>
  attempt(async () => {
    setText($("choose"), "Chaptering…");
    try {
      const response = await call(`transcripts?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
      select((await response.json())[0].stream);
      await update();
    } finally {
      setText($("choose"), "Chapter a transcript");
    }
  });

$("download").onclick = () =>
  attempt(async () => {
    const response = await call(`${pathOf(shown.stream)}/chapters?format=${$("format").value}`);
    const link = element("a");
    link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });

$("choose").onclick = () => $("file").click();
$("file").onchange = async () => {
  for (const file of [...$("file").files]) await upload(file);
  $("file").value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, async (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") for (const file of [...event.dataTransfer.files]) await upload(file);
  });
}

$("follow").onclick = () => {
  Object.assign(shown, { following: true, chosen: null });
  update();
};
$("transcript").onscroll = ({ target }) => {
  const atEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 24;
  if (shown?.chosen === null) shown.following = atEnd;
};
$("skip").onclick = (event) => {
  event.preventDefault();
  $("transcript").focus();
};
for (const id of ["streams", "chapters", "timeline"]) {
  $(id).onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const buttons = [...$(id).querySelectorAll("button")];
    buttons[buttons.indexOf(event.target) + step]?.focus();
  };
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value);
  attempt(refresh);
};

const root = document.documentElement;
function setTheme(theme) {
  root.dataset.theme = theme;
  setText($("theme"), theme === "dark" ? "Light" : "Dark");
}
const systemTheme = matchMedia("(prefers-color-scheme: dark)");
systemTheme.onchange = () => setTheme(localStorage.getItem("theme") ?? (systemTheme.matches ? "dark" : "light"));
systemTheme.onchange();
$("theme").onclick = () => {
  setTheme(root.dataset.theme === "dark" ? "light" : "dark");
  localStorage.setItem("theme", root.dataset.theme);
};

const linked = new URLSearchParams(location.hash.slice(1)).get("stream");
if (linked) select(linked);
for (;;) {
  if (!document.hidden) await update();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
