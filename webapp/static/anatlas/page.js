// What every page adds to htmx, which keeps the parts of a page up to date.
import "./upload.js";

const trouble = document.getElementById("trouble");
let changeLost = false;

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
  if ("column" in detail.elt.dataset) detail.parameters.column = detail.elt.dataset.column;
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
