// The score curve, and the timeline under it. They share one axis: seconds, or words if the speech is untimed.

import { $, element, hueOf, placeOf, setText, stamp, sync, titleOf } from "./dom.js";

export function drawChart(detail, scores, onChapter) {
  const { segments } = detail;
  const timed = detail.time !== null && segments.every((segment) => segment.start !== null);
  const startOf = (segment) => (timed ? segment.start : segment.offset);
  const first = segments.length ? startOf(segments[0]) : 0;
  const last = Math.max(first + 1, timed ? detail.time : detail.words);
  const x = (place) => (1000 * (place - first)) / (last - first);

  const points = scores
    .map((point) => [x(timed ? point.time : point.offset), 100 - 98 * point.score])
    .filter(([across]) => across >= 0 && across <= 1000);
  const trace = points.map(([across, down]) => `${across.toFixed(1)},${down.toFixed(1)}`).join("L");
  const reached = points.at(-1)?.[0];
  $("line").setAttribute("d", trace && `M${trace}`);
  $("area").setAttribute("d", trace && `M${points[0][0]},100L${trace}L${reached},100Z`);
  // Gaps past the last score are still waiting for their lookahead.
  $("pending").setAttribute("d", trace && detail.open ? `M${reached},0H1000V100H${reached}Z` : "");
  $("cuts").setAttribute("d", segments.slice(1).map((segment) => `M${x(startOf(segment))},0V100`).join(""));
  $("no-scores").hidden = points.length > 0;
  setText($("axis-start"), timed ? stamp(first) : `word ${first + 1}`);
  setText($("axis-end"), timed ? stamp(last) : `word ${last}`);

  const create = (segment) => {
    const button = element("button", element("span"));
    button.dataset.hue = hueOf(segment);
    button.onclick = () => onChapter(segment.index);
    return button;
  };
  sync($("timeline"), segments, (segment) => segment.index, create, (button, segment, index) => {
    const end = index + 1 < segments.length ? startOf(segments[index + 1]) : last;
    button.style.left = `${x(startOf(segment)) / 10}%`;
    button.style.width = `${(x(end) - x(startOf(segment))) / 10}%`;
    button.title = `${placeOf(segment)} ${titleOf(segment)}`;
    setText(button.firstChild, titleOf(segment));
  });
}
