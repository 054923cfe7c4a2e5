// What a stream is on now: its state, topic, agenda and notices, and its recording.

import { movePlayhead, replay, report } from "./actions.js";
import { $, element, setText, sync, syncText } from "./dom.js";
import { counted, nameOf, stamp, titleOf } from "./labels.js";
import { chapterInView, standingHint } from "./state.js";

const QUIET_SECONDS = 15;
const player = $("player");

/** The badge, and what it needs saying. */
function conditionOf({ open, progress, sender_lost, silent_for, source }, offline) {
  if (!open) return ["Ended"];
  if (offline) return ["Offline", "The server is not answering, so this may be out of date."];
  if (progress !== null) return ["Chaptering"];
  if (sender_lost) return ["Paused", "The sender's connection broke. The stream waits two minutes for it to come back."];
  // A microphone's words come a piece at a time, however slow the recogniser is.
  if (silent_for >= QUIET_SECONDS && source !== "microphone") return ["Quiet", `Nothing has come from the sender for ${stamp(silent_for)}.`];
  return ["Live"];
}

export function drawHeadline(view, offline) {
  const { info } = view;
  const chapter = chapterInView(view);
  const [badge, warning] = conditionOf(info, offline);
  setText($("state"), badge);
  $("state").dataset.state = badge;
  setText($("name"), nameOf(info));
  setText($("clock"), info.time === null ? counted(info.words, "word") : stamp(info.time - info.origin));
  $("progress").hidden = info.progress === null;
  if (info.progress) $("progress").value = info.progress;
  else $("progress").removeAttribute("value");
  $("hinted").hidden = !standingHint(view);
  $("replay").hidden = info.source !== "demo" || info.open;
  setText($("topic"), chapter ? titleOf(chapter) : info.open ? "Listening…" : "No speech");
  // It keeps its room, so that choosing a chapter does not move the list.
  $("summary").hidden = !view.chapters.some(({ summary }) => summary);
  setText($("summary"), ($("summary").title = chapter?.summary ?? ""));
  syncText($("keywords"), [chapter?.category, ...((chapter?.tags.length ? chapter.tags : chapter?.keywords) ?? [])].filter(Boolean));
  const notices = [warning, ...info.notices].filter(Boolean);
  sync($("notices"), notices, (_, place) => place, () => element("li"), setText);
  // A count of seconds must not be read aloud again and again.
  $("notices").ariaLive = badge === "Quiet" ? "off" : "polite";
  drawAgenda(view);
}

function drawAgenda({ info, chapters }) {
  const create = () => element("li", element("span"), element("small"));
  sync($("agenda"), info.choices.agenda ?? [], (_, item) => item, create, (node, text, item) => {
    const on = chapters.filter((chapter) => chapter.agenda_item === item);
    const current = info.open && on.includes(chapters.at(-1));
    const seconds = on.reduce((sum, { start, end }) => sum + (start === null ? 0 : (end ?? info.time) - start), 0);
    node.dataset.state = current ? "current" : on.length ? "done" : "waiting";
    setText(node.firstChild, `${item + 1}. ${text}`);
    setText(node.lastChild, current ? "now" : seconds ? stamp(seconds) : on.length ? "done" : info.open ? "" : "not reached");
  });
}

let served = null;

export function drawPlayer(view) {
  const media = view?.info?.media ?? null;
  player.hidden = !media;
  if (media !== player.getAttribute("src")) {
    if (media) player.src = media;
    else player.removeAttribute("src");
    player.load();
  }
  if (media && view.destination !== served && view.destination?.seek != null) player.currentTime = view.destination.seek;
  served = view?.destination;
}

export function playFrom(time) {
  player.currentTime = time;
  player.play().catch(() => {});
}

player.onloadedmetadata = () => player.classList.toggle("picture", player.videoWidth > 0);
player.ontimeupdate = () => movePlayhead(player.currentTime, !player.paused);
player.onerror = () => {
  if (player.error.code === MediaError.MEDIA_ERR_SRC_NOT_SUPPORTED) report("This browser cannot play this recording.", "warning");
};
$("replay").onclick = replay;
