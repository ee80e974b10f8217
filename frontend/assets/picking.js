// The browser's half of frontend/picking.py.
window.dash_clientside = {
  ...window.dash_clientside,
  picking: {
    step(previous, next, picker, subject, { length }) {
      if (!previous && !next) return;
      const forwards = dash_clientside.callback_context.triggered_id === `${picker}-next`;
      const value = forwards ? ((subject ?? -1) + 1) % length : ((subject ?? 0) + length - 1) % length;
      dash_clientside.set_props(picker, { value });
    },

    pick(click, picker) {
      const value = click?.points[0].customdata;
      if (!picker || !Number.isInteger(value)) return;
      dash_clientside.set_props(picker, { value });
      document.querySelector(".stage")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
    },
  },
};
