// Gives links, forms and keys the behaviour that their data- attributes ask for. See doc.go.
import { patch } from "./patch.js";
import { announce, get, toast, visit } from "./regions.js";

const unreachable = "baram cannot be reached. What you asked for may not have been done.";
const here = () => `./${location.pathname.slice(new URL(document.baseURI).pathname.length)}${location.search}`;
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

function openDialog(content, className = "") {
  const dialog = make("dialog", { className, ariaLabel: content.ariaLabel }, content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// Shows the [data-sheet] of a response in the dialog, or in a new one. Reports whether there was one.
async function showSheet({ page }, dialog) {
  const sheet = page.querySelector("[data-sheet]");
  if (!sheet) return false;
  await borrowAssets(page);
  if (dialog) patch(dialog.firstElementChild, sheet);
  else openDialog(sheet);
  dialog?.querySelector("[data-problem]")?.scrollIntoView({ block: "nearest" });
  announce("patched");
  return true;
}

function borrowAssets(page) {
  const loading = [];
  for (const link of page.querySelectorAll("link[rel=stylesheet]")) {
    const href = link.getAttribute("href");
    if (document.querySelector(`link[href="${href}"]`)) continue;
    loading.push(new Promise((done) => document.head.append(make("link", { rel: "stylesheet", href, onload: done, onerror: done }))));
  }
  for (const script of page.querySelectorAll("head script[src]")) loading.push(import(new URL(script.getAttribute("src"), document.baseURI)));
  return Promise.all(loading);
}

function ask(question, button) {
  const [verb, tone] = [button?.textContent.trim() || "Go on", button?.matches(".danger") ? "danger" : ""];
  const buttons = make("footer", {}, make("button", {}, "Cancel"), make("button", { value: "yes", className: `primary ${tone}` }, verb));
  const form = make("form", { method: "dialog", className: "sheet", ariaLabel: question }, make("p", { className: "lines" }, question), buttons);
  const dialog = openDialog(form, "question");
  return new Promise((done) => dialog.addEventListener("close", () => done(dialog.returnValue === "yes")));
}

document.addEventListener("click", async (event) => {
  const { target } = event;
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target) && !target.closest("a");
  if (target.closest(".skip")) document.getElementById("main").focus();
  const copied = target.closest("[data-copy]")?.dataset.copy;
  if (copied !== undefined) copy(copied);

  const link = target.closest("a[href]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const [href, dialog] = [link.getAttribute("href"), link.closest("dialog")];
  if (dialog && link.matches("[data-close]")) {
    event.preventDefault();
    dialog.close();
  } else if (link.matches("[data-dialog]")) {
    event.preventDefault();
    const response = await get(href).catch(() => null);
    if (!response || !(await showSheet(response, dialog))) location.assign(new URL(href, document.baseURI));
  } else if (link.closest("[data-swap]") && href.startsWith("./") && !link.matches("[download], [target]")) {
    event.preventDefault();
    visit(href);
  }
});

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied");
  } catch {
    toast("This browser lets a page copy only over HTTPS. Select the text instead.", "bad");
  }
}

const confirmed = new WeakSet();

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  // Attributes, since fields named "action" or "method" hide the properties.
  const setting = (name) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
  const method = setting("method") ?? "get";
  if (event.defaultPrevented || method === "dialog") return;

  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirmed.delete(form)) {
    event.preventDefault();
    if (await ask(question, submitter)) {
      confirmed.add(form);
      form.requestSubmit(submitter);
    }
    return;
  }

  for (const field of form.querySelectorAll("[data-here]")) field.value = here();
  const dialog = form.closest("dialog");
  if (!dialog && !form.matches(method === "get" ? "[data-swap]" : "[data-async]")) return;
  event.preventDefault();
  const url = new URL(setting("action") ?? location.href, document.baseURI);
  const fields = new FormData(form, submitter);
  if (method === "get") {
    url.search = new URLSearchParams([...fields].filter(([, value]) => value !== "" || dialog));
    if (dialog) await send(url, {}, dialog);
    else visit(url, { replace: document.activeElement.matches("[type=search]") });
  } else if (!form.ariaBusy) {
    form.ariaBusy = "true";
    await send(url, { method, body: setting("enctype") ? fields : new URLSearchParams(fields) }, dialog);
    form.ariaBusy = null;
  }
});

async function send(url, options, dialog) {
  const response = await get(url, options).catch(() => null);
  const next = response?.headers.get("Location");
  if (!response) {
    toast(unreachable, "bad");
  } else if (next) {
    dialog?.close();
    if (new URL(next, location.href).pathname === location.pathname) await visit(next);
    else location.assign(next);
  } else if (response.page.querySelector(".failure") || !(await showSheet(response, dialog))) {
    const problem = response.page.querySelector("[data-problem]")?.textContent ?? `The server answered ${response.status}.`;
    // A toast would be behind the dialog.
    if (dialog) showProblem(dialog, problem);
    else toast(problem, "bad");
  }
}

function showProblem(dialog, text) {
  dialog.querySelector("[data-problem]")?.remove();
  const notice = make("div", { className: "notice bad lines", role: "alert" }, text);
  notice.dataset.problem = "";
  dialog.querySelector("h2").after(notice);
}

let typing;
function submitSoon({ target, type, isComposing }) {
  if (!target.form?.matches("[data-auto]") || isComposing) return;
  // A search is sent as it is typed, and any other field when it is settled.
  if ((type === "change") === (target.type === "search")) return;
  clearTimeout(typing);
  typing = setTimeout(() => target.form?.requestSubmit(), type === "change" ? 0 : 200);
}
for (const type of ["input", "compositionend", "change"]) document.addEventListener(type, submitSoon);

// A filter within a region follows the links that change it, unless it is being used.
document.addEventListener("baram:patched", () => {
  for (const form of document.querySelectorAll("[data-live] form[data-auto][data-swap]")) {
    if (!form.contains(document.activeElement)) form.reset();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    for (const menu of document.querySelectorAll(".menu[open]")) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  }
  const search = event.key === "/" && !event.ctrlKey && !event.metaKey && document.querySelector("main [type=search]");
  if (search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});

const preferences = document.getElementById("preferences");
if (preferences) {
  const option = preferences.querySelector("[data-browser]");
  const zone = `browser:${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  const hasMoved = option.selected && option.value !== zone;
  option.value = zone;
  if (hasMoved) get("./preferences", { method: "post", body: new URLSearchParams({ zone }) }).then(() => visit(location.href));
  preferences.addEventListener("change", () => preferences.requestSubmit());
}

// On a phone the current tab may be past the edge.
for (const tab of document.querySelectorAll(".tabs [aria-current]")) {
  tab.parentElement.scrollLeft = tab.offsetLeft + tab.offsetWidth + 48 - tab.parentElement.clientWidth;
}
