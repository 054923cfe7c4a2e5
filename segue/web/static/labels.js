// How times, chapters and streams are put into words.

export const KINDS = { topic: "Topic", opening: "Opening", preview: "Preview", advert: "Advert", aside: "Aside", closing: "Closing" };

export function stamp(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const two = (number) => String(number % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}:${two(whole)}` : `${Math.floor(minutes / 60)}:${two(minutes)}:${two(whole)}`;
}

export const counted = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const placeOf = ({ start, offset }, { origin }) => (start === null ? `word ${offset + 1}` : stamp(start - origin));
export const titleOf = (chapter) => chapter.title || `Chapter ${chapter.index + 1}`;
export const hueOf = (chapter) => (chapter.kind === "topic" ? chapter.index % 5 : "none");

/** A stream's name, less the number that an earlier session gets. */
export const nameOf = ({ stream }) => stream.replace(/~\d{16}$/, "");

/** What sets a chapter apart. */
export function marksOf(chapter, { chapters, info }) {
  const earlier = chapter.returns_to === null ? null : chapters[chapter.returns_to - chapters[0].index];
  return [
    chapter.kind !== "topic" && KINDS[chapter.kind],
    chapter.agenda_item !== null && `Item ${chapter.agenda_item + 1}`,
    earlier && `Returns to ${placeOf(earlier, info)}`,
    chapter.edited && "Edited",
  ].filter(Boolean);
}
