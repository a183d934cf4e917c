// Listens for changes while the page is in view, and says when it cannot.
// A hidden tab holds no stream, since a browser allows a site only six connections.
import { announce, refresh, regions } from "./regions.js";

const silence = 15_000; // three heartbeats
const grace = 2_000; // before a lost connection is shown
const slowPoll = 30_000; // for what sends no event, such as free disk space

const banner = document.getElementById("connection");
const address = document.body.dataset.events && new URL(document.body.dataset.events, document.baseURI);
let source, timer, bannerTimer;
let lostAt = null;
let failures = 0;

function say(text) {
  banner.textContent = text;
  banner.hidden = !text;
}

function disconnect() {
  source?.close();
  clearTimeout(timer);
  delete document.body.dataset.connected;
}

function connect() {
  disconnect();
  if (document.hidden) return;
  source = new EventSource(address);
  source.addEventListener("change", hear);
  source.addEventListener("end", () => location.reload());
  source.addEventListener("error", lose);
  timer = setTimeout(lose, silence);
}

function hear({ data, lastEventId }) {
  clearTimeout(timer);
  timer = setTimeout(lose, silence);
  document.body.dataset.connected = "";
  if (lastEventId) address.searchParams.set("since", lastEventId);
  const kinds = JSON.parse(data);
  const wants = ({ dataset: { live } }) => kinds.some((kind) => !live || live.split(" ").includes(kind));
  if (kinds.length) announce("change", kinds);
  if (lostAt || [...regions()].some(wants) || (Date.now() - refreshedAt > slowPoll && isLive())) update();
  if (lostAt) {
    clearTimeout(bannerTimer);
    say("");
    [lostAt, failures] = [null, 0];
  }
}

const isLive = () => [...regions()].some((region) => region.dataset.live !== "never" && region.closest("main"));

function lose() {
  // A stream that was refused does not say why. If the login has ended, this leads to the login page.
  if (source.readyState === EventSource.CLOSED) refresh().catch(() => {});
  disconnect();
  if (!lostAt) {
    lostAt = new Date();
    const text = `The connection to baram was lost at ${lostAt.toLocaleTimeString()}, so this page may be out of date. Trying again…`;
    bannerTimer = setTimeout(say, grace, text);
  }
  timer = setTimeout(connect, Math.min(500 * 2 ** failures++, 8_000));
}

let refreshedAt = Date.now();
let updating = false;
let outdated = false;

// One refresh at a time, with rests that keep a page to a fifth of the time, however busy its DAGs are.
async function update() {
  outdated = true;
  if (updating) return;
  updating = true;
  while (outdated && !document.hidden) {
    outdated = false;
    refreshedAt = Date.now();
    const response = await refresh().catch(() => null);
    const problem = response?.page.querySelector("[data-problem]")?.textContent ?? `The server answered ${response?.status}`;
    if (response && !lostAt) say(response.ok ? "" : `This page is out of date. ${problem}`);
    await new Promise((done) => setTimeout(done, Math.max(500, 4 * (Date.now() - refreshedAt))));
  }
  updating = false;
}

if (address) {
  document.addEventListener("visibilitychange", () => {
    connect();
    if (outdated) update();
  });
  addEventListener("pagehide", disconnect);
  addEventListener("pageshow", ({ persisted }) => persisted && connect());
  connect();
}
