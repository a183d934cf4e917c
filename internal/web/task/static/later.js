// Fills in, after the page, what is slow to make: an element's data-later is the URL of its content.
import { get } from "../kit/kit.js";

function fill() {
  for (const holder of document.querySelectorAll("[data-later]")) {
    const url = holder.dataset.later;
    delete holder.dataset.later;
    get(url).then(
      ({ ok, page }) => ok && holder.replaceChildren(...page.body.childNodes),
      () => (holder.dataset.later = url),
    );
  }
}

document.addEventListener("baram:patched", fill);
fill();
