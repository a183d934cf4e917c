// Fetches the page again, or another like it, and patches its regions.
import { patch } from "./patch.js";

export const regions = () => document.querySelectorAll("[data-live][id]");
export const announce = (name, detail) => document.dispatchEvent(new CustomEvent(`baram:${name}`, { detail }));

// Returns the response with its document as .page. A login that has ended leads to the login page.
export async function get(url, { purpose = "visit", ...options } = {}) {
  const response = await fetch(url, { ...options, headers: { Accept: "text/html", "Baram-Script": purpose } });
  if (response.status === 401) {
    location.reload();
    return new Promise(() => {});
  }
  response.page = new DOMParser().parseFromString(await response.text(), "text/html");
  return response;
}

export function toast(text, tone = "") {
  const note = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
  document.getElementById("toasts").append(note);
  fade(note);
}

function fade(note) {
  setTimeout(() => note.remove(), note.matches(".bad") ? 12_000 : 5_000);
}
document.querySelectorAll(".toast").forEach(fade);

function adopt(page) {
  for (const region of regions()) {
    const model = page.getElementById(region.getAttribute("id"));
    if (model && region.isConnected && !region.parentElement.closest("[data-live][id]")) patch(region, model);
  }
  document.title = page.title;
  for (const note of page.querySelectorAll(".toast")) toast(note.textContent);
  announce("patched");
}

// Counts visits, so that an answer for a page that has been left is dropped.
let visits = 0;
let visiting = 0;
let shown = location.href;

// Brings the regions up to date, and returns the response.
export async function refresh() {
  await visiting;
  const visit = visits;
  const response = await get(location.href, { purpose: "refresh" });
  if (response.ok && visit === visits) adopt(response.page);
  return response;
}

// Goes to a URL by patching the regions, if it has the same ones, and else by loading it.
export function visit(url, { replace = false } = {}) {
  const target = new URL(url, document.baseURI);
  if (target.href !== location.href) history[replace ? "replaceState" : "pushState"](null, "", target);
  return (visiting = show());
}

async function show() {
  const visit = ++visits;
  shown = location.href;
  const response = await get(location.href).catch(() => null);
  if (visit !== visits) return;
  if (response?.ok && !response.redirected && isAlike(response.page)) adopt(response.page);
  else location.reload();
}

function isAlike(page) {
  const outline = (root) =>
    [...root.querySelectorAll("main [data-live][id]:not([data-live][id] *), script, link")]
      .map((part) => part.getAttribute("id") ?? part.getAttribute("src") ?? part.getAttribute("href"))
      .join();
  return document.querySelector("main [data-live][id]") && outline(page) === outline(document);
}

addEventListener("popstate", () => {
  if (location.href.split("#")[0] === shown.split("#")[0]) return;
  // Filters are outside the regions, and would keep what was typed.
  if (document.querySelector("form[data-swap]")) location.reload();
  else visiting = show();
});
