// What every page adds to htmx, which keeps the parts of a page up to date.
import "./upload.js";

const trouble = document.getElementById("trouble");
let changeLost = false;

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
  if ("column" in detail.elt.dataset) detail.parameters.column = detail.elt.dataset.column;
  if ("withView" in detail.elt.dataset) detail.parameters.view = document.querySelector("iframe").contentWindow.location.hash;
});

function reportTrouble({ detail }) {
  changeLost ||= detail.requestConfig.verb !== "get";
  trouble.textContent = changeLost
    ? "Your last change did not reach the server. Check that Anatlas is running, then reload the page."
    : "This page is no longer being updated. Check that Anatlas is running, then reload the page.";
  trouble.hidden = false;
}
document.addEventListener("htmx:sendError", reportTrouble);
document.addEventListener("htmx:responseError", reportTrouble);
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && !changeLost) trouble.hidden = true;
});

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches("[data-submit-on-change]")) target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const field = target.previousElementSibling;
  field.select();
  await navigator.clipboard?.writeText(field.value); // absent without HTTPS, where selecting must do
  if (navigator.clipboard) target.textContent = "Copied";
});

// A link's secret is in the fragment, which the browser sends to nobody until it is posted here.
const gate = document.querySelector("[data-enter]");
if (gate) {
  const body = new URLSearchParams({ secret: location.hash.slice(1) });
  const entered = (await fetch(gate.dataset.enter, { method: "POST", body })).ok;
  if (entered && (await fetch(gate.dataset.check, { method: "HEAD" })).ok) location.reload();
  else for (const part of gate.children) part.hidden = !part.hidden;
  addEventListener("hashchange", () => location.reload());
}
