// What every page loads, and what its own modules may import.
import "./clock.js";
import "./connection.js";
import "./controls.js";

export { patch } from "./patch.js";
export { get, refresh, toast, visit } from "./regions.js";
