// Follows a growing log while its end is in view. Scrolling up pauses that, so that what is being read stays put.
const mostLines = 3000;
const retryAfter = 2000;
let log, source, timer;

const part = (selector) => log.querySelector(selector);
const isAtEnd = () => log.scrollHeight - log.scrollTop - log.clientHeight < 24;
const toEnd = () => (log.scrollTop = log.scrollHeight);

function stop() {
  source?.close();
  source = null;
  clearTimeout(timer);
}

function follow() {
  const { stream, read } = log?.dataset ?? {};
  const wanted = Boolean(stream) && !document.hidden && isAtEnd();
  if (log) Object.assign(part(".follow"), { hidden: !stream, ariaPressed: String(wanted) });
  if (!wanted) return stop();
  if (source) return;
  source = new EventSource(`${stream}&after=${read}`);
  source.addEventListener("lines", ({ data }) => add(JSON.parse(data)));
  source.addEventListener("error", () => {
    stop();
    timer = setTimeout(follow, retryAfter);
  });
}

function add({ html, gap, read, done, remark }) {
  const lines = part(".log-lines");
  if (gap) lines.replaceChildren();
  lines.insertAdjacentHTML("beforeend", html); // which the server has escaped, like the rest of the page
  const spare = lines.childElementCount - mostLines;
  for (let i = 0; i < spare; i++) lines.firstElementChild.remove();
  if (gap || spare > 0) {
    const earlier = part(".earlier");
    earlier.setAttribute("href", earlier.getAttribute("href").replace(/before=\d+/, `before=${part("[data-line]").dataset.line}`));
    earlier.hidden = false;
  }
  if (html || remark) part(".remark").textContent = remark;
  log.dataset.read = read;
  if (done) delete log.dataset.stream;
  toEnd();
  follow();
}

function adopt() {
  if (log === document.querySelector(".log")) return;
  stop();
  log = document.querySelector(".log");
  if (!log) return;
  const marked = part(".marked");
  if (marked) log.scrollTop = marked.offsetTop - log.clientHeight / 3;
  else if (!("atStart" in log.dataset)) toEnd();
  log.addEventListener("scroll", follow);
  follow();
}

document.addEventListener("click", ({ target }) => log && target.closest(".follow, [data-end]") && toEnd());
document.addEventListener("baram:patched", adopt);
document.addEventListener("visibilitychange", follow);
addEventListener("pagehide", stop);
addEventListener("pageshow", follow);
adopt();
