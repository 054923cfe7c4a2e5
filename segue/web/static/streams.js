// The list of streams, and the ways to add one.

import { searchStreams, setChoices, show, toggleMicrophone, upload } from "./actions.js";
import { $, element, oneTabStop, setText, showText, sync } from "./dom.js";
import { counted, nameOf } from "./labels.js";
import { askChoices } from "./options.js";
import { LISTED_STREAMS, state } from "./state.js";

const TYPING_MS = 120;
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const settleStreams = oneTabStop($("streams"));
const settleSources = oneTabStop($("sources"));

export function drawStreams({ listing, view, uploads, speaking, choices }) {
  const { streams = [], matching = 0, total = 0, search = "" } = listing ?? {};
  const all = counted(total, "stream");
  setText($("count"), search.trim() ? `${matching.toLocaleString("en")} of ${all}` : all);
  showText($("no-match"), total && !matching && `No stream's name has “${search.trim()}” in it.`);
  showText($("more"), matching > streams.length && `Show more (${(matching - streams.length).toLocaleString("en")} left)`);
  const create = (summary) => {
    const button = element("button", element("b", nameOf(summary)), element("span"));
    button.onclick = () => show(summary.stream);
    return element("li", button);
  };
  sync($("streams"), streams, ({ stream }) => stream, create, ({ firstChild: button }, summary) => {
    button.classList.toggle("open", summary.open && summary.progress === null);
    button.ariaCurrent = summary.stream === view?.stream;
    setText(button.lastChild, statusOf(summary));
  });
  const createUpload = ({ file }) => element("li", element("span", `Sending ${file.name}`), element("progress"));
  sync($("uploads"), uploads, (entry) => entry, createUpload, (node, { share }) => (node.lastChild.value = share));
  setText($("microphone"), speaking ? "Stop" : "Speak");
  $("microphone").classList.toggle("recording", speaking);
  $("defaults").classList.toggle("set", Object.values(choices).some(Boolean));
  settleStreams();
  settleSources();
}

function statusOf({ open, progress, title, chapters, created }) {
  if (progress !== null) return `Chaptering… ${Math.floor(100 * progress)}%`;
  return open ? title || "Listening…" : `${counted(chapters, "chapter")} · ${DATE.format(new Date(created))}`;
}

let typing;
$("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => searchStreams($("search").value), TYPING_MS);
};
$("more").onclick = () => searchStreams(state.search, state.limit + 5 * LISTED_STREAMS);
$("choose").onclick = $("choose-first").onclick = () => $("file").click();
$("file").onchange = () => {
  upload([...$("file").files]);
  $("file").value = "";
};
$("microphone").onclick = toggleMicrophone;
$("defaults").onclick = () => askChoices("Options for new files and speech", state.choices, setChoices);
