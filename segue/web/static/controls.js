// What can be done to a whole stream: undo, chapter again, delete and download.

import { download, edit, remove, undo } from "./actions.js";
import { $, setText, sync } from "./dom.js";
import { askChoices } from "./options.js";
import { state } from "./state.js";

const FORMATS = {
  vtt: "WebVTT",
  youtube: "YouTube",
  podcast: "Podcasting 2.0",
  ffmetadata: "FFmpeg",
  hls: "HLS",
  markdown: "Markdown",
  table: "Table",
  training: "For segue train",
};
const EDITS = { rename: "rename", kind: "kind", add: "new chapter", move: "move", remove: "join", rechapter: "new options" };
const SKIPPED = ["advert", "preview"];

export function drawControls({ info, formats, chapters, busy }) {
  $("undo").disabled = !info.undo;
  setText($("undo"), info.undo ? `Undo ${EDITS[info.undo]}` : "Undo");
  $("again").disabled = info.open || !info.aligned || !info.words;
  $("again").title = info.open ? "Once the stream has ended" : "More or fewer chapters, a pace, a language or an agenda";
  $("delete").disabled = info.open && !["upload", "kafka"].includes(info.source);
  setText($("busy"), busy ? "Working…" : info.unwritten && !info.open ? "Writing summaries…" : "");
  const rank = (name) => [...Object.keys(FORMATS), name].indexOf(name);
  sync($("format"), formats.toSorted((one, other) => rank(one) - rank(other)), String, (name) => new Option(FORMATS[name] ?? name, name));
  $("topics-only").parentNode.hidden = !chapters.some(({ kind }) => SKIPPED.includes(kind));
  $("download").disabled = $("format").disabled = !formats.length;
}

$("undo").onclick = undo;
addEventListener("keydown", (event) => {
  const undoes = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (!undoes || event.target.matches("input:not([type='checkbox']), dialog *")) return;
  // The browser would undo earlier typing, and move the focus there.
  event.preventDefault();
  if (state.view?.info?.undo) undo();
});
$("again").onclick = () => askChoices("Chapter again", state.view.info.choices, (choices) => edit({ type: "rechapter", ...choices }));
$("delete").onclick = remove;
$("download").onclick = () => download($("format").value, $("topics-only").checked ? SKIPPED.join() : null);
