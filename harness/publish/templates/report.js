"use strict";

const grid = document.querySelector(".grid");
const dialog = document.querySelector("dialog");
const detail = document.getElementById("detail");
let opened = null;

// Strings become text nodes, so nothing from a run is ever parsed as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const heading = (words) => make("h3", {}, words);
const marked = (pieces) => pieces.map((piece, index) => (index % 2 ? make("mark", {}, piece) : piece));
const block = (pieces) => pieces.some(Boolean) && make("pre", {}, marked(pieces));
const picture = (src, alt) => make("img", { src, alt });
const labelled = (title, ...body) => make("div", {}, heading(title), make("div", { className: "box" }, body));

function goldItem(item) {
  const photo = item.image && picture(item.image, `Gold item ${item.id}`);
  return make("div", { className: "box item" }, photo, make("h4", {}, `${item.id} · ${item.use}`), item.text);
}

function step({ role, title, text, reasoning, calls, images, folded }) {
  const body = [
    reasoning && make("p", { className: "note" }, reasoning),
    block(text),
    calls.map(block),
    images.map((source) => picture(source, "An image that the model saw")),
  ];
  const content = folded ? make("details", {}, make("summary", {}, title), body) : [make("h4", {}, title), body];
  return make("div", { className: `box ${role}` }, content);
}

function callTable([header, ...rows]) {
  const line = (tag, cells) =>
    make("tr", {}, cells.map((cell, index) => make(tag, { className: index > 2 ? "number" : "" }, cell)));
  const body = make("tbody", {}, rows.map((cells) => line("td", cells)));
  return make("div", { className: "card", tabIndex: 0 }, make("table", {}, make("thead", {}, line("th", header)), body));
}

// A page opened from disk may not fetch, but it may load a script. Each trial's script calls this.
function showTrial(name, trial) {
  if (name !== opened) return;
  const answer = labelled("Answer", make("p", {}, marked(trial.answer)));
  const facts = trial.facts.map(([term, value]) => [make("dt", {}, term), make("dd", {}, value)]);
  detail.replaceChildren(
    make("div", {},
      labelled("Question", make("p", {}, trial.question)),
      make("div", { className: "side-by-side" }, answer, labelled("Gold", make("p", {}, trial.gold))),
      labelled("Verdict", make("dl", { className: "facts" }, facts)),
      trial.items.length > 0 && [heading("Gold evidence"), trial.items.map(goldItem)],
      heading("Transcript"),
      trial.steps.length > 0 ? trial.steps.map(step) : make("p", { className: "note" }, "No model call was recorded."),
      trial.calls.length > 1 && [heading("Cost per call"), callTable(trial.calls)],
    ),
  );
  for (const pre of detail.querySelectorAll("pre")) {
    pre.scrollTop = (pre.querySelector("mark")?.offsetTop ?? 0) - 80;
  }
}

function openTrial(button) {
  const name = (opened = button.dataset.trial);
  const arm = grid.querySelector("thead tr").cells[button.parentElement.cellIndex];
  const question = button.closest("tr").dataset.question;
  dialog.querySelector("h2").replaceChildren(`${question} · `, ...arm.cloneNode(true).childNodes);
  detail.replaceChildren(make("p", { className: "note" }, "Loading…"));
  const script = make("script", { src: `trials/${name}.js`, onload: () => script.remove() });
  script.onerror = () => detail.replaceChildren(make("p", {}, `trials/${name}.js is missing. Run atm-harness report again.`));
  document.head.append(script);
  dialog.showModal();
}

// The grid is one tab stop, and the arrow keys move within it.
function makeTabStop(button) {
  grid.querySelector('button[tabindex="0"]')?.setAttribute("tabindex", "-1");
  button?.setAttribute("tabindex", "0");
}

function move(event) {
  const [down, across] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  if (down === undefined || !event.target.matches("button")) return;
  event.preventDefault();
  const rows = [...grid.querySelectorAll("tbody tr:not([hidden])")];
  const row = event.target.closest("tr");
  const column = [...row.querySelectorAll("button")].indexOf(event.target);
  rows[rows.indexOf(row) + down]?.querySelectorAll("button")[column + across]?.focus();
}

function filter() {
  const words = document.getElementById("filter").value.toLowerCase().split(/\s+/);
  const outcome = document.getElementById("outcome").value;
  const rows = [...grid.querySelectorAll("tbody tr")];
  for (const row of rows) {
    const text = row.cells[0].textContent.toLowerCase();
    const chosen = outcome === "differ" ? "differ" in row.dataset : !outcome || row.querySelector(outcome);
    row.hidden = !(chosen && words.every((word) => text.includes(word)));
  }
  const shown = rows.filter((row) => !row.hidden);
  makeTabStop(shown[0]?.querySelector("button"));
  document.getElementById("shown").textContent = shown.length < rows.length ? `${shown.length} of ${rows.length} questions` : "";
}

grid.addEventListener("click", ({ target }) => target.matches("button") && openTrial(target));
grid.addEventListener("focusin", ({ target }) => target.matches("button") && makeTabStop(target));
grid.addEventListener("keydown", move);
dialog.addEventListener("click", ({ target, clientX }) => {
  if (target === dialog && clientX < dialog.getBoundingClientRect().left) dialog.close();
});
document.querySelector(".controls").addEventListener("input", filter);
addEventListener("pageshow", filter);
