// Fetches operators' links after the page, since making them waits for the DAG's file to load.
import { get } from "../kit/kit.js";

function fill() {
  for (const holder of document.querySelectorAll("[data-links]")) {
    const url = holder.dataset.links;
    delete holder.dataset.links;
    get(url).then(
      ({ ok, page }) => ok && holder.replaceChildren(...page.body.childNodes),
      () => (holder.dataset.links = url),
    );
  }
}

document.addEventListener("baram:patched", fill);
fill();
