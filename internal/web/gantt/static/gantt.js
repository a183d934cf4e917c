// The bars of an unfinished run grow, though no record changes.
import { refresh } from "../kit/kit.js";

async function grow() {
  const began = Date.now();
  if (document.querySelector("#gantt[data-growing]") && "connected" in document.body.dataset) await refresh().catch(() => {});
  setTimeout(grow, Math.max(3_000, 10 * (Date.now() - began)));
}
setTimeout(grow, 3_000);
document.querySelector(".gantt .chosen")?.scrollIntoView({ block: "center" });
