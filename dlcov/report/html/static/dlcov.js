"use strict";
// Sorting, filtering, the theme, and stepping through lost lines. Every page reads without it.

const root = document.documentElement;

// A browser may deny storage to a page that was opened as a file.
try {
  root.dataset.theme = localStorage.getItem("dlcov-theme") ?? "";
} catch {}

function switchTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || preferred) === "dark" ? "light" : "dark";
  try {
    localStorage.setItem("dlcov-theme", root.dataset.theme);
  } catch {}
}

function sortBy(heading) {
  const table = heading.closest("table");
  const numeric = heading.classList.contains("n");
  const current = heading.getAttribute("aria-sort");
  const ascending = current ? current === "descending" : !numeric;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const names = new Intl.Collator("en", { numeric: true });
  const compare = numeric ? (a, b) => a - b : names.compare;
  const entries = Array.from(table.tBodies[0].rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.sort ?? cell.textContent };
  });
  // Rows without a figure stay last in both directions.
  entries.sort(
    (a, b) => (a.key === "") - (b.key === "") || (ascending ? 1 : -1) * compare(a.key, b.key),
  );
  table.tBodies[0].replaceChildren(...entries.map((entry) => entry.row));
}

function filter(box) {
  const wanted = box.value.trim().toLowerCase();
  for (const row of document.getElementById(box.dataset.filter).tBodies[0].rows) {
    const names = Array.from(row.querySelectorAll(".name, .path"), (cell) => cell.textContent);
    row.hidden = !names.join(" ").toLowerCase().includes(wanted);
  }
}

function stepToLost(direction) {
  const numberOf = (line) => Number(line?.id.slice(1) ?? 0);
  const here = numberOf(document.querySelector(".source > :target"));
  const lost = Array.from(document.querySelectorAll(".source > .lost"));
  if (direction < 0) lost.reverse();
  const next = lost.find((line) => direction * (numberOf(line) - here) > 0) ?? lost[0];
  if (next) location.replace(`#${next.id}`);
}

document.addEventListener("click", ({ target }) => {
  if (target.id === "theme") switchTheme();
  else if (target.matches(".sortable th button")) sortBy(target.parentElement);
  else if (target.dataset.step) stepToLost(Number(target.dataset.step));
});

document.addEventListener("input", ({ target }) => {
  if (target.dataset.filter) filter(target);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "n") stepToLost(1);
  if (event.key === "p") stepToLost(-1);
  if (event.key === "/" && document.querySelector("[data-filter]")) {
    event.preventDefault();
    document.querySelector("[data-filter]").focus();
  }
});
