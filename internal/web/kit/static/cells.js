// Chooses cells by pointer and by key. A cell is no link, since a large grid has tens of thousands:
// its address is its column's, with its row's query. Enter or a double click sends the document "baram:open".
import { announce, visit } from "./regions.js";

let cells;
const columns = () => [...cells.querySelectorAll(".run")];
const rows = () => [...cells.querySelectorAll(".task[data-query]")];
const cellAt = (row, column) => unpack(row).children[columns().indexOf(column) + 1];
const columnOf = (cell) => columns()[[...cell.parentElement.children].indexOf(cell) - 1];
const chosen = () => ({ row: cells.querySelector(".task.chosen"), column: cells.querySelector(".run.chosen") });

// The lower rows of a large grid come packed, and patching packs them again.
function unpack(row) {
  if (row.dataset.cells && row.childElementCount === 1) {
    const palette = [...cells.querySelector(".palette").children];
    row.append(...row.dataset.cells.split(" ").map((place) => palette[place].cloneNode()));
  }
  return row;
}

function unpackInView() {
  const all = cells.querySelectorAll(".task");
  const height = all[0]?.offsetHeight;
  const margin = 20;
  const first = Math.floor((cells.scrollTop - Math.min(0, cells.getBoundingClientRect().top)) / height);
  [...all].slice(Math.max(0, first - margin), first + Math.ceil(innerHeight / height) + margin).forEach(unpack);
}

// With no row, it is the run's.
function addressOf({ row, column }) {
  const url = new URL(column.href);
  for (const [name, value] of new URLSearchParams(row?.dataset.query)) url.searchParams.set(name, value);
  return url;
}

// Shows a choice at once. The server's answer then brings the panel.
function mark({ row, column }) {
  document.getElementById("chosen")?.removeAttribute("id");
  for (const old of cells.querySelectorAll(".chosen")) old.classList.remove("chosen");
  for (const part of [row, column, cells.querySelector(".guides").children[columns().indexOf(column)]]) part?.classList.add("chosen");
  if (row) cellAt(row, column).id = "chosen";
}

// Scrolls the grid alone, and not the page, until the choice is clear of the heads.
function reveal({ row, column }) {
  const frame = cells.getBoundingClientRect();
  const corner = cells.querySelector(".scale").getBoundingClientRect();
  const excess = (start, end, from, to) => Math.min(start - from, 0) || Math.max(end - to, 0);
  if (column) {
    const { left, right, width } = column.getBoundingClientRect();
    cells.scrollLeft += excess(left - width, right + width, corner.right, frame.left + cells.clientWidth);
  }
  if (row) {
    const { top, bottom, height } = row.getBoundingClientRect();
    cells.scrollTop += excess(top - height, bottom + height, corner.bottom, frame.top + cells.clientHeight);
  }
}

// A choice that keys have made, and that the server has yet to show.
let pending, timer, arriving;

function move(place) {
  mark((pending = place));
  reveal(place);
  clearTimeout(timer);
  timer = setTimeout(settle, 120);
}

function settle() {
  clearTimeout(timer);
  const place = pending;
  if (place) arriving = visit(addressOf(place), { replace: true }).then(() => pending === place && (pending = null));
  return arriving;
}

const isCell = (element) => element.matches?.(".cells .task[data-query] > i");

document.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
  if (!isCell(target)) return;
  const place = { row: target.parentElement, column: columnOf(target) };
  if (ctrlKey || metaKey) return open(addressOf(place));
  clearTimeout(timer);
  pending = null;
  mark(place);
  arriving = visit(addressOf(place));
});

document.addEventListener("dblclick", async ({ target }) => {
  if (!isCell(target)) return;
  await arriving;
  announce("open");
});

document.addEventListener("pointerover", ({ target }) => {
  if (!isCell(target) || target.title) return;
  const [date] = columnOf(target).title.split("\n");
  target.title = `${target.parentElement.querySelector(".clip").textContent}\n${date}\n${target.ariaLabel}`;
});

const page = () => Math.max(1, Math.floor(cells.clientHeight / 30));
const steps = {
  ArrowLeft: () => [0, -1],
  ArrowRight: () => [0, 1],
  ArrowUp: () => [-1, 0],
  ArrowDown: () => [1, 0],
  PageUp: () => [-page(), 0],
  PageDown: () => [page(), 0],
  Home: () => [0, -Infinity],
  End: () => [0, Infinity],
};

function step([down, right]) {
  const { row, column } = chosen();
  const [allRows, allColumns] = [[null, ...rows()], columns()];
  const near = (all, index) => all[Math.max(0, Math.min(all.length - 1, index))];
  if (column) move({ row: near(allRows, allRows.indexOf(row) + down), column: near(allColumns, allColumns.indexOf(column) + right) });
  else move({ row, column: allColumns.at(-1) });
}

document.addEventListener("keydown", async (event) => {
  const { key, target } = event;
  if (!cells?.querySelector(".run[href]") || event.altKey || event.ctrlKey || event.metaKey) return;
  // Elsewhere these keys scroll, or type.
  if (!cells.contains(target) && !target.matches("body.fill, .fill main")) return;
  if (steps[key]) {
    event.preventDefault();
    cells.focus({ preventScroll: true });
    step(steps[key]());
  } else if ((key === "Enter" || key === " ") && chosen().row) {
    event.preventDefault();
    await settle();
    if (key === "Enter") announce("open");
    else chosen().row?.querySelector(".toggle")?.click();
  }
});

let shown = {};
let isAtEnd = true;
let width = innerWidth;
function scrolled({ target }) {
  if (target === cells) isAtEnd = cells.scrollWidth - cells.scrollLeft - cells.clientWidth < 8;
  if (cells) unpackInView();
}
document.addEventListener("scroll", scrolled, true);

// A new range shows its latest run, and a new choice is brought into view. A live update moves nothing else.
function adopt() {
  cells = document.querySelector(".cells");
  if (!cells) return;
  if (pending?.column.isConnected && pending.row?.isConnected !== false) mark(pending);
  const was = shown;
  shown = { address: location.href, last: columns().at(-1)?.pathname, choice: `${chosen().column?.pathname} ${chosen().row?.id}` };
  const hasMoved = shown.address !== was.address;
  if (shown.last !== was.last && (isAtEnd || hasMoved)) cells.scrollLeft = cells.scrollWidth;
  if (hasMoved && (shown.choice !== was.choice || shown.last !== was.last)) reveal(chosen());
  unpackInView();
}

addEventListener("resize", () => {
  if (cells) unpackInView();
  if (!cells || innerWidth === width) return; // a phone's height changes as it scrolls
  width = innerWidth;
  if (isAtEnd) cells.scrollLeft = cells.scrollWidth;
  reveal(chosen());
});
document.addEventListener("baram:patched", adopt);
adopt();
