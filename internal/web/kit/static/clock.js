// Keeps relative times and running durations current, in the words of format.go and by the server's clock.
const skew = Number(document.documentElement.dataset.now) - Date.now();
const [minute, hour, day] = [60, 3600, 86400];
const whole = (seconds, unit) => Math.floor(seconds / unit);
const two = (n) => String(n).padStart(2, "0");

function relative(seconds) {
  const s = Math.abs(seconds);
  const text = s < minute ? "<1m" : s < hour ? `${whole(s, minute)}m` : s < 2 * day ? `${whole(s, hour)}h` : `${whole(s, day)}d`;
  return seconds < 0 ? `in ${text}` : `${text} ago`;
}

function span(s) {
  if (s < minute) return `${s}s`;
  if (s < hour) return `${whole(s, minute)}m ${two(s % minute)}s`;
  if (s < day) return `${whole(s, hour)}h ${two(whole(s % hour, minute))}m`;
  return `${whole(s, day)}d ${whole(s % day, hour)}h`;
}

function write(element, text) {
  if (element.textContent !== text) element.firstChild.nodeValue = text;
}

function tick() {
  if (document.hidden) return;
  const since = (time) => (Date.now() + skew - time) / 1000;
  for (const time of document.querySelectorAll("[data-ago]")) write(time, relative(since(Date.parse(time.dateTime))));
  for (const timer of document.querySelectorAll("[data-since]")) write(timer, span(Math.max(0, Math.floor(since(timer.dataset.since)))));
}

setInterval(tick, 1000);
document.addEventListener("baram:patched", tick);
