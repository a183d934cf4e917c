// Within [data-arrows], the arrow keys move the focus to the nearest [data-stop] in their direction.
// So a drawing with a thousand links needs only one of them in the order of the Tab key.
const headings = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function middle(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

document.addEventListener("keydown", (event) => {
  const area = event.target.matches("[data-stop]") && event.target.closest("[data-arrows]");
  if (!area || !headings[event.key] || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const [[dx, dy], [x0, y0], { width }] = [headings[event.key], middle(event.target), event.target.getBoundingClientRect()];
  let [best, least] = [null, Infinity];
  for (const stop of area.querySelectorAll("[data-stop]")) {
    const [x, y] = middle(stop);
    const [ahead, aside] = [(x - x0) * dx + (y - y0) * dy, Math.abs((x - x0) * dy + (y - y0) * dx)];
    // Boxes of one column differ in width, and so in their middles.
    if (ahead > (dx ? width / 2 : 1) && ahead + 2 * aside < least) [best, least] = [stop, ahead + 2 * aside];
  }
  best?.focus({ preventScroll: true });
  best?.scrollIntoView({ block: "nearest", inline: "nearest" });
});
