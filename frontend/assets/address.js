// Keeps the tab and the view in the address, as #tab?control=value&..., so that a link reopens them.
(() => {
  const frame = window.frameElement;
  const host = frame?.hasAttribute("data-mirror") ? window.parent : window; // Whose address is shown.
  let tab = "";
  let view = {};
  let writing;

  // A bare #tab, as the tabs' own links have, keeps the view.
  function read(fragment) {
    const [name, query] = fragment.slice(1).split("?");
    tab = name;
    if (query) view = {};
    for (const [control, text] of new URLSearchParams(query)) {
      try {
        view[control] = JSON.parse(text);
      } catch {
        view[control] = text; // As someone typed it, without quotes.
      }
    }
    publish();
    return address.now();
  }

  function write() {
    const pairs = Object.entries(view).flatMap(([control, value]) => (value === undefined ? [] : [[control, JSON.stringify(value)]]));
    const query = String(new URLSearchParams(pairs)).replaceAll("%2C", ",");
    if (!tab && !query) return;
    for (const { history, location } of new Set([window, host])) {
      history.replaceState(history.state, "", `${location.pathname}${location.search}#${tab}${query && "?"}${query}`);
    }
  }

  function publish() {
    dash_clientside.set_props("view", { data: { ...view } });
    clearTimeout(writing); // Browsers limit how often the address may change.
    writing = setTimeout(write, 150);
  }

  function remember(changes) {
    Object.assign(view, changes);
    publish();
  }

  // In a frame, the page takes its full height, so that the reader has one scroll bar.
  function fit() {
    document.documentElement.style.setProperty("--screen", `${(frame ? window.parent : window).innerHeight}px`);
    if (frame) frame.style.height = `${document.body.offsetHeight + 2}px`;
  }

  function open() {
    if (frame) document.getElementById("tabs").ariaLabel = frame.title; // A page may hold several.
    new ResizeObserver(fit).observe(document.body);
    for (const each of new Set([window, host])) {
      // The event comes late, and `write` may have replaced the address meanwhile.
      each.addEventListener("hashchange", ({ newURL }) => {
        window.dash_clientside?.set_props("address", { data: read(new URL(newURL).hash) });
      });
    }
    return read(location.hash || host.location.hash);
  }

  const address = {
    open,
    remember,
    recall: (control) => view[control],
    now: () => ({ tab, view: { ...view } }),
    note: (value, control) => remember({ [control]: value ?? null }),
  };
  window.dash_clientside = { ...window.dash_clientside, address };
})();
