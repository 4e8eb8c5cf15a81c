import "uplot/dist/uPlot.min.css";
import "./console.css";

import { startDashboard } from "./dashboard";
import { byId } from "./page";
import { startPlay } from "./play";

const page = location.pathname.endsWith("/dashboard") ? "dashboard" : "play";
byId(page).hidden = false;
document.querySelector(`nav a[href=${page}]`)?.setAttribute("aria-current", "page");
const refresh = page === "play" ? startPlay() : startDashboard();

// They last as long as the tab does.
const fields = ["user", "password"].map((id) => byId<HTMLInputElement>(id));
for (const field of fields) field.value = sessionStorage.getItem(field.id) ?? "";
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  for (const field of fields) sessionStorage.setItem(field.id, field.value);
  void refresh();
});
void refresh();
