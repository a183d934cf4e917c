// Ties the grid's panel and buttons to the choice of a cell.
const isPhone = matchMedia("(max-width: 720px)");

document.addEventListener("baram:open", () => {
  (document.querySelector("#panel [data-open]") ?? document.querySelector(".task.chosen .toggle"))?.click();
});

document.addEventListener("keydown", ({ key, target, metaKey }) => {
  if (metaKey || target.closest("input, select, textarea, dialog, .menu")) return;
  [...document.querySelectorAll("#grid [aria-keyshortcuts]")].find((link) => link.ariaKeyShortcuts === key)?.click();
});

function choice() {
  const query = new URLSearchParams(location.search);
  return [location.pathname, ...["task", "map", "group"].map((name) => query.get(name))].join();
}

let shown = choice();
document.addEventListener("baram:patched", () => {
  if (shown === choice()) return;
  shown = choice();
  document.getElementById("panel").scrollTop = 0;
  if (isPhone.matches) document.querySelector(".panel-head")?.scrollIntoView();
});
