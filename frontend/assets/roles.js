// Corrects what Dash's controls tell a keyboard and a screen reader.
(() => {
  const every = (selector, correct) => document.querySelectorAll(selector).forEach(correct);

  function correctRoles() {
    // Real checkboxes and radio buttons are wrapped in a list box, which hides them.
    every(":is(.dash-checklist, .dash-radioitems)[role]", (list) => list.removeAttribute("role"));
    every(":is(.dash-checklist, .dash-radioitems) [aria-selected]", (label) => {
      label.role = label.ariaSelected = null;
    });
    // A menu is reached through a hidden input, which results.css removes, and named by its value alone.
    every("button.dash-dropdown[tabindex]", (menu) => {
      menu.removeAttribute("tabindex");
      if (!menu.labels.length) return;
      menu.setAttribute("aria-describedby", menu.getAttribute("aria-labelledby"));
      menu.removeAttribute("aria-labelledby");
    });
  }

  new MutationObserver(correctRoles).observe(document.body, { subtree: true, childList: true, attributeFilter: ["aria-selected"] });
})();
