import { answer, byId, element } from "./shared.js";

const PAUSE_MS = 250; // in typing, before the text is tagged
const LEVELS = 4; // shades of highlight
const FAINTEST = 0.06; // of the strongest word's weight; less is not highlighted
const MOST_REASONS = 7;
const SOURCES = { names: "its name in the text", context: "its place among the tags" };

let projects = [];
let latest = 0; // the number of the request whose reply is wanted
let chosen = null;
let timer;

const project = () => projects[byId("project").selectedIndex];
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);

function bar(share, kind = "") {
  const fill = element("span", { className: kind });
  fill.style.width = `${100 * Math.min(Math.max(share, 0), 1)}%`;
  return element("span", { className: "bar" }, fill);
}

function say(message, isError = false) {
  Object.assign(byId("status"), { textContent: message, className: isError ? "error" : "quiet" });
}

function showWords(text, highlights) {
  const characters = Array.from(text); // the server counts code points
  const strongest = Math.max(...highlights.map((each) => Math.abs(each.weight)), 1e-9);
  const pieces = [];
  let at = 0;
  for (const { start, end, weight, in_name } of highlights) {
    const share = Math.abs(weight) / strongest;
    if (share < FAINTEST && !in_name) continue;
    const kind = `${weight < 0 ? "against" : "for"} level-${Math.ceil(LEVELS * Math.sqrt(share))}`;
    const looks = { className: in_name ? `${kind} named` : kind, title: signed(weight) };
    pieces.push(characters.slice(at, start).join(""));
    pieces.push(element("mark", looks, characters.slice(start, end).join("")));
    at = end;
  }
  byId("words").replaceChildren(...pieces, characters.slice(at).join(""));
}

function showReasons(text, { highlights, landmarks, evidence }) {
  const characters = Array.from(text);
  const words = new Map();
  for (const { start, end, weight } of highlights) {
    const word = characters.slice(start, end).join("").toLowerCase();
    if (Math.abs(weight) > Math.abs(words.get(word) ?? 0)) words.set(word, weight);
  }
  const sources = Object.entries(evidence).filter(([source]) => source !== "baseline");
  const reasons = [
    ...Array.from(words, ([word, value]) => [`“${word}”`, value]),
    ...landmarks.map(([label, value]) => [`the landmark ${label}`, value]),
    ...sources.map(([source, value]) => [SOURCES[source] ?? source, value]),
  ]
    .filter(([, value]) => Math.abs(value) >= 0.005)
    .sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]))
    .slice(0, MOST_REASONS);
  const rows = reasons.map(([name, value]) =>
    element(
      "tr",
      {},
      element("td", {}, name),
      element("td", {}, bar(Math.abs(value / reasons[0][1]), value < 0 ? "down" : "up")),
      element("td", { className: "figure" }, signed(value)),
    ),
  );
  byId("contributions").replaceChildren(...rows);
}

function showTags(text, hits) {
  const buttons = hits.map((hit) => {
    const score = project().calibrated ? `${(100 * hit.score).toFixed(1)}%` : hit.score.toFixed(3);
    return element(
      "button",
      { type: "button", title: hit.uri, onclick: () => choose(hit) },
      element("span", { className: "name" }, [hit.notation, hit.label].filter(Boolean).join(" ")),
      bar(hit.score),
      element("span", { className: "figure" }, score),
    );
  });
  function choose(hit) {
    chosen = hit.uri;
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", hits[at] === hit));
    byId("chosen").textContent = hit.label;
    showWords(text, hit.explanation.highlights);
    showReasons(text, hit.explanation);
  }
  byId("tags").replaceChildren(...buttons.map((button) => element("li", {}, button)));
  byId("marked").hidden = byId("reasons").hidden = !hits.length;
  if (hits.length) choose(hits.find((hit) => hit.uri === chosen) ?? hits[0]);
}

function items(id) {
  const given = byId(id).value.split(";").map((item) => item.trim()).filter(Boolean);
  return given.length ? given : null;
}

async function tag() {
  clearTimeout(timer);
  const text = byId("text").value;
  const mine = ++latest;
  if (!project()) return;
  let hits = [];
  let message = ["Tags appear here as you type."];
  if (text.trim()) {
    try {
      const path = `v1/projects/${encodeURIComponent(project().project_id)}/suggest`;
      const steering = { only: items("only"), exclude: items("exclude") };
      const shown = { limit: Number(byId("limit").value), language: byId("language").value };
      hits = (await answer(path, { text, explain: true, ...steering, ...shown })).results;
      message = [hits.length ? "" : "The model has no tags for this text."];
    } catch (error) {
      message = [error.message, true];
    }
  }
  if (mine !== latest) return;
  say(...message);
  showTags(text, hits);
}

function showProject() {
  const { vocab, vocab_language, calibrated, modification_time } = project();
  const options = vocab.languages.map((code) => element("option", {}, code));
  byId("language").replaceChildren(...options);
  byId("language").value = vocab_language;
  byId("languages").hidden = options.length < 2;
  byId("unit").textContent = calibrated ? "with their probabilities" : "with their scores";
  const day = modification_time.slice(0, 10);
  byId("about").textContent = `${vocab.size.toLocaleString("en")} labels, saved ${day}`;
}

byId("project").addEventListener("input", showProject);
byId("form").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(tag, PAUSE_MS);
});
byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  tag();
});

try {
  ({ projects } = await answer("v1/projects"));
  byId("project").append(...projects.map((each) => element("option", {}, each.name)));
  showProject();
  tag();
} catch (error) {
  say(error.message, true);
}
