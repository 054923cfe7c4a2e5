// The dialog that asks how to chapter.

import { $, setText } from "./dom.js";

const LANGUAGES = ["en", "ar", "de", "es", "fr", "hi", "it", "ja", "ko", "nl", "pl", "pt", "ru", "tr", "zh"];
const form = $("options").firstElementChild;
const names = new Intl.DisplayNames("en", { type: "language" });
$("languages").append(...LANGUAGES.map((code) => new Option(names.of(code), code)));
$("cancel").onclick = () => $("options").close();

export function askChoices(title, choices, apply) {
  const { granularity, profile, language, pace, agenda } = form.elements;
  setText($("options-title"), title);
  for (const field of [granularity, profile, language]) field.value = choices[field.name] ?? "";
  pace.value = choices.pace ? Number((choices.pace / 60).toFixed(2)) : "";
  agenda.value = choices.agenda?.join("\n") ?? "";
  form.onsubmit = () => {
    const items = agenda.value.split("\n").map((line) => line.trim()).filter(Boolean);
    apply({
      granularity: granularity.value || null,
      profile: profile.value || null,
      language: language.value.trim() || null,
      pace: 60 * pace.value || null,
      agenda: items.length ? items : null,
    });
  };
  $("options").showModal();
}
