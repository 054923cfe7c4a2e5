// The score curve, and the timeline under it. They share one axis: seconds, or words if the speech is untimed.

import { goTo } from "./actions.js";
import { $, Tail, element, oneTabStop, reveal, setText, sync } from "./dom.js";
import { hueOf, placeOf, stamp, titleOf } from "./labels.js";
import { chapterInView, standingHint } from "./state.js";

// In pixels. Every block can be tapped, so the axis stretches short chapters, and scrolls if it must.
const NARROWEST = 28;
const NARROWEST_ON_A_PHONE = 44;
const LABEL_MARGINS = 15;
const settle = oneTabStop($("timeline"));
const tail = new Tail($("track"), true);
const ruler = document.createElement("canvas").getContext("2d");
let served = null;

export function drawChart(view) {
  const { info, chapters, scores } = view;
  tail.check();
  const timed = info.time !== null && chapters.every(({ start }) => start !== null);
  const starts = chapters.length ? chapters.map(({ start, offset }) => (timed ? start : offset)) : [timed ? info.origin : 0];
  const edges = [...starts, Math.max(starts.at(-1) + 1, timed ? info.time : info.words)];
  const narrowest = matchMedia("(width < 54rem)").matches ? NARROWEST_ON_A_PHONE : NARROWEST;
  const width = Math.max($("track").clientWidth, 1.25 * narrowest * starts.length);
  const lefts = blockEdges(edges, width, narrowest);
  let block = 0;
  const x = (place) => {
    // Most places come in order, so the search starts from the last one's block.
    while (block > 0 && starts[block] > place) block--;
    while (starts[block + 1] <= place) block++;
    const share = (place - edges[block]) / (edges[block + 1] - edges[block] || 1);
    return lefts[block] + Math.max(0, Math.min(1, share)) * (lefts[block + 1] - lefts[block]);
  };
  $("plot").style.width = `${width}px`;
  $("curve").setAttribute("viewBox", `0 0 ${width} 100`);

  // One point a pixel is enough: its highest.
  const peaks = new Map();
  for (const { time, offset, score } of scores) {
    const across = Math.round(x(timed ? time : offset));
    peaks.set(across, Math.max(score, peaks.get(across) ?? 0));
  }
  const points = [...peaks].map(([across, score]) => [across, (100 - 98 * score).toFixed(1)]);
  const trace = points.join("L");
  const reached = points.at(-1)?.[0];
  $("line").setAttribute("d", trace && `M${trace}`);
  $("area").setAttribute("d", trace && `M${points[0][0]},100L${trace}L${reached},100Z`);
  // Gaps past the last score are still waiting for their lookahead.
  $("pending").setAttribute("d", trace && info.open ? `M${reached},0H${width}V100H${reached}Z` : "");
  $("cuts").setAttribute("d", lefts.slice(1, -1).map((left) => `M${left},0V100`).join(""));
  $("no-scores").hidden = points.length > 0 || info.source !== "kafka";
  setText($("axis-start"), timed ? stamp(edges[0] - info.origin) : `word ${edges[0] + 1}`);
  setText($("axis-end"), timed ? stamp(edges.at(-1) - info.origin) : `word ${edges.at(-1)}`);
  const hint = standingHint(view);
  mark($("hint"), hint && x(timed ? hint.time : hint.offset));
  mark($("playhead"), info.media && view.playhead !== null ? x(view.playhead) : null);

  const current = chapterInView(view);
  ruler.font = getComputedStyle($("timeline")).font;
  sync($("timeline"), chapters, ({ offset }) => offset, () => element("button", element("span")), (button, chapter, place) => {
    const size = lefts[place + 1] - lefts[place];
    button.dataset.hue = hueOf(chapter);
    button.ariaCurrent = chapter === current;
    button.ariaLabel = button.title = `${placeOf(chapter, info)} ${titleOf(chapter)}`;
    button.onclick = () => goTo(chapter);
    Object.assign(button.style, { left: `${lefts[place]}px`, width: `${size}px` });
    const basis = `${Math.floor(size)} ${chapter.index} ${chapter.title}`;
    if (button.basis !== basis) setText(button.firstChild, wholeWords(titleOf(chapter), size - LABEL_MARGINS) || `${chapter.index + 1}`);
    button.basis = basis;
  });
  settle();
  if (view.destination !== served) {
    tail.sticks = !view.destination || Boolean(view.destination.end);
    if (current && !tail.sticks) reveal($("track"), $("timeline").children[chapters.indexOf(current)]);
  }
  served = view.destination;
  tail.keep(info.open);
}

function mark(node, left) {
  node.hidden = left === null;
  node.style.left = `${left}px`;
}

/** Where each block starts, and the last one ends: in proportion to their lengths, but none under `narrowest`. */
function blockEdges(edges, width, narrowest) {
  const lengths = edges.slice(1).map((edge, block) => Math.max(0, edge - edges[block]));
  let [room, length] = [width, lengths.reduce((sum, one) => sum + one, 0)];
  for (const short of lengths.toSorted((one, other) => one - other)) {
    if (short * room >= narrowest * length) break;
    room -= narrowest;
    length -= short;
  }
  const lefts = [0];
  for (const one of lengths) lefts.push(lefts.at(-1) + Math.max(narrowest, (one * room) / length || 0));
  return lefts;
}

/** As many of a title's words as fit on two lines. */
function wholeWords(title, width) {
  const fits = (text) => ruler.measureText(text).width <= width;
  const lines = [""];
  for (const word of title.split(/(?<= )|(?<=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])/u)) {
    if (fits(`${lines.at(-1)}${word.trim()}…`)) lines[lines.length - 1] += word;
    else if (lines.length < 2 && lines[0] && fits(`${word.trim()}…`)) lines.push(word);
    else return lines.join("").length > 4 ? `${lines.join("\n").trim()}…` : "";
  }
  return lines.join("\n");
}
