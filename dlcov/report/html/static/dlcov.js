"use strict";
// Sorting, filtering, the theme, and stepping through lost lines. Every page reads without it.

const root = document.documentElement;
root.classList.add("scripted");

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

// Tables. Each one's view is {filter, column, ascending, limit}. The views are kept in this entry
// of the browser's history, so that going back finds them as they were.

const views = { ...history.state };

function changeView(table, change) {
  views[table.id] = { ...views[table.id], ...change };
  if ("column" in change) sortRows(table);
  showRows(table);
  // Safari throws if this is called over a hundred times in a few seconds.
  try {
    history.replaceState(views, "");
  } catch {}
}

function restoreViews() {
  for (const table of document.querySelectorAll("table[id]")) {
    const box = document.querySelector(`[data-filter="${table.id}"]`);
    // The reader may have typed while a long page was loading.
    if (box?.value) views[table.id] = { ...views[table.id], filter: box.value };
    if (box) box.value = views[table.id]?.filter ?? "";
    if (views[table.id]?.column !== undefined) sortRows(table);
    showRows(table);
  }
}

function sortBy(heading) {
  const current = heading.getAttribute("aria-sort");
  const ascending = current ? current === "descending" : !heading.classList.contains("n");
  changeView(heading.closest("table"), { column: heading.cellIndex, ascending });
}

function sortRows(table) {
  const { column, ascending } = views[table.id];
  const heading = table.tHead.rows[0].cells[column];
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const names = new Intl.Collator("en", { numeric: true });
  const compare = heading.classList.contains("n") ? (a, b) => a - b : names.compare;
  const entries = Array.from(table.tBodies[0].rows, (row) => {
    const cell = row.cells[column];
    return { row, key: cell.dataset.sort ?? cell.textContent };
  });
  // Rows without a figure stay last in both directions.
  entries.sort(
    (a, b) => (a.key === "") - (b.key === "") || (ascending ? 1 : -1) * compare(a.key, b.key),
  );
  const body = document.createElement("tbody");
  for (const entry of entries) body.append(entry.row);
  table.tBodies[0].replaceWith(body);
}

// A test that googletest calls Suite.Name is the class Suite_Name_Test.
const searchable = (text) => text.toLowerCase().replaceAll(".", "_");

function showRows(table) {
  const { filter = "", limit = Number(table.dataset.page ?? Infinity) } = views[table.id] ?? {};
  const words = searchable(filter).split(/\s+/).filter(Boolean);
  let matches = 0;
  for (const row of Array.from(table.tBodies[0].rows)) {
    const text = words.length ? searchable(row.dataset.search ?? row.textContent) : "";
    const isMatch = words.every((word) => text.includes(word));
    matches += isMatch;
    row.classList.toggle("unlisted", !isMatch || matches > limit);
  }
  const footer = document.querySelector(`[data-footer="${table.id}"]`);
  if (!footer) return;
  const count = (number) => number.toLocaleString("en");
  footer.hidden = matches > 0 ? matches <= limit : !words.length;
  footer.firstElementChild.textContent = matches
    ? `${count(limit)} of ${count(matches)}`
    : "Nothing matches the filter.";
  footer.lastElementChild.hidden = matches <= limit;
}

function showMore(table) {
  changeView(table, { limit: 5 * (views[table.id]?.limit ?? Number(table.dataset.page)) });
}

// Sources. A step starts from the chosen line while that is on screen, and else from the screen.

function stepTo(kind, direction) {
  const lines = Array.from(document.querySelectorAll(`.source > .${kind}`));
  if (!lines.length) return;
  const screenTop = document.querySelector(".pinned").getBoundingClientRect().bottom;
  const chosen = document.querySelector(".source > :target")?.getBoundingClientRect();
  const isOnScreen = chosen && chosen.bottom > screenTop && chosen.top < innerHeight;
  const from = isOnScreen ? chosen.top : direction > 0 ? screenTop - 2 : innerHeight;
  if (direction < 0) lines.reverse();
  const isAhead = (line) => direction * (line.getBoundingClientRect().top - from) > 1;
  const next = lines.find(isAhead) ?? lines[0];
  location.replace(`#${next.id}`);
  next.scrollIntoView();
}

// Behind a proxy, only the browser knows the address that a command needs.
function nameServer() {
  for (const place of document.querySelectorAll("[data-root]")) {
    const { origin, pathname } = new URL(place.dataset.root, location);
    place.textContent = origin + pathname.slice(0, -1);
  }
}

document.addEventListener("DOMContentLoaded", restoreViews);
document.addEventListener("DOMContentLoaded", nameServer);

document.addEventListener("click", ({ target }) => {
  if (target.id === "theme") switchTheme();
  else if (target.matches(".sortable th button")) sortBy(target.parentElement);
  else if (target.dataset.more) showMore(document.getElementById(target.dataset.more));
  else if (target.dataset.step) stepTo(target.dataset.kind, Number(target.dataset.step));
});

document.addEventListener("input", ({ target }) => {
  const table = document.getElementById(target.dataset.filter);
  if (table) changeView(table, { filter: target.value });
});

const STEPS = { n: ["lost", 1], p: ["lost", -1], N: ["new", 1], P: ["new", -1] };

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select, textarea");
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping) return;
  if (event.key in STEPS) stepTo(...STEPS[event.key]);
  if (event.key === "/" && document.querySelector("[data-filter]")) {
    event.preventDefault();
    document.querySelector("[data-filter]").focus();
  }
});
