// Pans and zooms. The canvas is an ordinary scrolling box, and the zoom is the drawing's size, which patching keeps.
const [farthest, nearest, step] = [0.02, 2.5, 1.25];
const [legible, comfortable] = [0.7, 0.85];

const byID = (id) => document.getElementById(id);
let scale = 1;

function resize() {
  const { style, viewBox } = byID("drawing");
  style.width = `${viewBox.baseVal.width * scale}px`;
  style.height = `${viewBox.baseVal.height * scale}px`;
}

function middleOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return new DOMPoint(x + width / 2, y + height / 2);
}

// What is at the fixed point of the screen stays there.
function zoomTo(wanted, fixed = middleOf(byID("canvas"))) {
  const place = fixed.matrixTransform(byID("drawing").getScreenCTM().inverse());
  scale = Math.min(nearest, Math.max(farthest, wanted));
  resize();
  const now = place.matrixTransform(byID("drawing").getScreenCTM());
  byID("canvas").scrollBy(now.x - fixed.x, now.y - fixed.y);
}

function fitting() {
  const [{ offsetWidth, offsetHeight }, { width, height }] = [byID("canvas"), byID("drawing").viewBox.baseVal];
  return Math.min(1, (offsetWidth - 20) / width, (offsetHeight - 52) / height);
}

const zooms = { in: () => zoomTo(scale * step), out: () => zoomTo(scale / step), fit: () => zoomTo(fitting()) };

function reveal(node) {
  if (!node) return;
  const [box, view] = [node.getBoundingClientRect(), byID("canvas").getBoundingClientRect()];
  const [at, wanted] = [middleOf(node), middleOf(byID("canvas"))];
  const [isBeside, isBeyond] = [box.left < view.left || box.right > view.right, box.top < view.top || box.bottom > view.bottom];
  byID("canvas").scrollBy(isBeside ? at.x - wanted.x : 0, isBeyond ? at.y - wanted.y : 0);
}

const find = (selector) => byID("drawing").querySelector(selector);
let shown = {};
// The group that was last folded or opened, and where it was on the screen.
let anchor;

// Follows a change of what is asked for. A change of states alone moves nothing.
function settle() {
  const drawing = byID("drawing");
  if (!drawing) return;
  const query = new URLSearchParams(location.search);
  const now = { drawing, size: drawing.getAttribute("viewBox"), task: query.get("task"), search: query.get("q") };
  const isReshaped = now.size !== shown.size || drawing !== shown.drawing;
  if (isReshaped && anchor?.node.isConnected) {
    resize();
    const { x, y } = anchor.node.getBoundingClientRect();
    byID("canvas").scrollBy(x - anchor.x, y - anchor.y);
    anchor = null;
  } else if (isReshaped) {
    scale = fitting() < legible ? comfortable : fitting();
    resize();
    reveal(find("[aria-current]") ?? find(".state-failed:not([aria-expanded=true])") ?? find(".state-running:not([aria-expanded=true])") ?? find("[tabindex='0']"));
  }
  if (now.search !== shown.search) reveal(find(".match"));
  if (now.task !== shown.task) reveal(find("[aria-current]"));
  shown = now;
}
document.addEventListener("baram:patched", settle);
settle();

const graph = byID("graph");
const isOnCanvas = ({ target }) => target.closest("#canvas");
let drag;

// It captures, so that the end of a drag is cancelled before the kit follows the link under it.
graph.addEventListener("click", (event) => {
  if (drag?.hasMoved && event.detail > 0) event.preventDefault();
  zooms[event.target.closest("[data-zoom]")?.dataset.zoom]?.();
  const node = event.target.closest(".node[aria-expanded]");
  const { x, y } = node?.getBoundingClientRect() ?? {};
  anchor = node && { node, x, y };
}, true);

graph.addEventListener("pointerdown", (event) => {
  const canvas = isOnCanvas(event);
  const isOnScrollbar = event.target === canvas && (event.offsetX >= canvas.clientWidth || event.offsetY >= canvas.clientHeight);
  const { clientX: x, clientY: y } = event;
  drag = canvas && !isOnScrollbar && event.pointerType === "mouse" ? { x, y, left: canvas.scrollLeft, top: canvas.scrollTop, isHeld: true } : null;
});
addEventListener("pointermove", ({ clientX, clientY, buttons }) => {
  if (!drag?.isHeld || !(drag.isHeld = buttons === 1)) return;
  const [dx, dy] = [clientX - drag.x, clientY - drag.y];
  drag.hasMoved ||= Math.hypot(dx, dy) > 4;
  if (drag.hasMoved) byID("canvas")?.scrollTo(drag.left - dx, drag.top - dy);
});
graph.addEventListener("dragstart", (event) => isOnCanvas(event) && event.preventDefault());

// A trackpad's pinch is a wheel with Ctrl.
graph.addEventListener("wheel", (event) => {
  if (!isOnCanvas(event) || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  zoomTo(scale * Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100), new DOMPoint(event.clientX, event.clientY));
}, { passive: false });

let scalePerSpread;
function pinch(event) {
  if (!isOnCanvas(event) || event.touches.length !== 2) return;
  const [a, b] = event.touches;
  const spread = Math.max(1, Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY));
  if (event.type === "touchstart") scalePerSpread = scale / spread;
  else zoomTo(scalePerSpread * spread, new DOMPoint((a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2));
  if (event.cancelable) event.preventDefault();
}
for (const type of ["touchstart", "touchmove"]) graph.addEventListener(type, pinch, { passive: false });

document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey, altKey }) => {
  if (ctrlKey || metaKey || altKey || target.closest("input, select, textarea, dialog, .menu")) return;
  if (key === "Escape") byID("unchoose")?.click();
  if (byID("drawing")) ({ "+": zooms.in, "=": zooms.in, "-": zooms.out, 0: zooms.fit })[key]?.();
});
