"use strict";

function sortBy(header) {
  const table = header.closest("table");
  const figures = header.classList.contains("number");
  const numeric = figures || header.dataset.column === "rank";
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : figures;
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex].dataset.value);
    // Unknown goes last in both directions: it is neither the cheapest nor the dearest.
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    const order = numeric ? a - b : a.localeCompare(b, "en", { numeric: true });
    return descending ? -order : order;
  });
  for (const row of rows) row.classList.remove("opens-group");
  table.tBodies[0].append(...rows);
}

function filter() {
  const words = document.getElementById("filter").value.toLowerCase().split(/\s+/);
  const choices = [...document.querySelectorAll("select[data-filter]")].filter((select) => select.value);
  const rows = [...document.querySelectorAll(".board tbody tr")];
  for (const row of rows) {
    const text = row.dataset.words.toLowerCase();
    const chosen = choices.every((select) => row.dataset[select.dataset.filter] === select.value);
    row.hidden = !(chosen && words.every((word) => text.includes(word)));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = shown < rows.length ? `${shown} of ${rows.length} rows` : "";
}

for (const header of document.querySelectorAll(".board thead th")) {
  header.addEventListener("click", () => sortBy(header));
}
const controls = document.querySelector(".controls");
controls.addEventListener("input", filter);
controls.hidden = false;
addEventListener("pageshow", filter);
