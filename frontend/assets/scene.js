// Draws what frontend/scene.py describes. The camera and the player's time live here alone.
(() => {
  const ARRAYS = { f4: Float32Array, i2: Int16Array, u4: Uint32Array };
  const SWEEP_MS = 2000;
  const HALF_VIEW = Math.tan(Math.PI / 8); // plotly's field of view is 45°
  const stages = new WeakMap();

  function unpack({ dtype, bdata }) {
    const text = atob(bdata);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return new ARRAYS[dtype](bytes.buffer);
  }

  // Lagrange weights of the four frames nearest to a time in [0, 1], as [frame, weight].
  function weights(count, time) {
    const at = time * (count - 1);
    const first = Math.max(0, Math.min(Math.floor(at) - 1, count - 4));
    const near = Array.from({ length: Math.min(4, count) }, (_, k) => first + k);
    return near.map((j) => [j, near.reduce((w, k) => (k === j ? w : (w * (at - k)) / (j - k)), 1)]);
  }

  // A function from time to the trace. plotly writes into what it is given, so it gets a copy.
  function overTime({ meta, ...given }) {
    const trace = structuredClone(given);
    if (trace.customdata) trace.customdata = unpack(trace.customdata);
    if (!meta) return () => trace;
    const frames = meta.frames.map((frame) => frame.map(unpack));
    const rest = frames[0].map((_, axis) => unpack(trace["xyz"[axis]]));
    return (time) => {
      const now = { ...trace };
      rest.forEach((start, axis) => {
        const values = (now["xyz"[axis]] = Float64Array.from(start));
        for (const [frame, weight] of weights(frames.length, time)) {
          const moves = frames[frame][axis];
          for (let i = 0; i < values.length; i++) values[i] += weight * meta.step * moves[i];
        }
      });
      return now;
    };
  }

  function add(parent, tag, properties) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  class Stage {
    time = 1;

    constructor(root) {
      this.plot = add(root, "div", { className: "plot", role: "figure" });
      const bar = add(root, "div", { className: "player" });
      this.controls = add(bar, "div", { className: "controls" });
      this.button = add(this.controls, "button", { className: "button primary", textContent: "Play" });
      this.start = add(this.controls, "span", { className: "hint" });
      this.slider = add(this.controls, "input", { type: "range", min: 0, max: 1, step: 0.01 });
      this.end = add(this.controls, "span", { className: "hint" });
      const reset = add(bar, "button", { className: "button quiet", textContent: "Reset view" });
      reset.onclick = () => this.render(true);
      this.button.onclick = () => (this.playing ? this.pause() : this.play());
      this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
      this.picks = root.dataset.picks;
    }

    show(scene) {
      const first = !this.scene;
      this.scene = scene;
      this.traces = Object.values(scene.layers).flat().map(overTime);
      this.plot.ariaLabel = scene.description;
      this.controls.hidden = !scene.player;
      if (scene.player) [this.start.textContent, this.end.textContent] = scene.player;
      else this.pause();
      this.slider.ariaLabel = scene.player?.join(" to ");
      this.render(first);
      if (first) this.watch();
    }

    watch() {
      const { plot } = this;
      const sizes = new ResizeObserver(() => {
        if (plot.isConnected) return plot.clientWidth && this.render();
        sizes.disconnect();
        this.pause();
        Plotly.purge(plot); // Browsers lend only a few WebGL contexts.
      });
      sizes.observe(plot);
      if (!this.picks) return;
      // plotly's own click also fires when a 3D drag begins.
      let hovered, pressed;
      plot.on("plotly_hover", ({ points: [p] }) => (hovered = p.data.customdata?.[p.pointNumber]));
      plot.on("plotly_unhover", () => (hovered = undefined));
      plot.addEventListener("pointerdown", (down) => {
        pressed = hovered;
        const release = (up) => {
          const value = hovered ?? pressed;
          if (value === undefined || Math.hypot(up.x - down.x, up.y - down.y) > 4) return;
          dash_clientside.set_props(this.picks, { value });
        };
        addEventListener("pointerup", release, { once: true });
      });
    }

    render(afresh = false) {
      const { plot, scene } = this;
      const layout = { ...structuredClone(scene.layout), width: plot.clientWidth, height: plot.clientHeight };
      // `uirevision` loses a drag that is under way, so the live view is read from private fields.
      const live = afresh ? undefined : plot._fullLayout;
      if (layout.scene) {
        this.camera = afresh ? this.firstCamera() : (live.scene?._scene?.getCamera() ?? this.camera);
        layout.scene.camera = this.camera;
      } else if (live?.xaxis) {
        for (const axis of ["xaxis", "yaxis"]) layout[axis].range = [...live[axis].range];
      }
      this.slider.value = this.time;
      Plotly.react(plot, this.traces.map((at) => at(this.time)), layout, scene.config);
    }

    firstCamera() {
      const { up, toward, box: [width, height, depth] } = this.scene.layout.meta;
      const span = Math.max(height, (width * this.plot.clientHeight) / this.plot.clientWidth, 0.1);
      const distance = (0.6 * span) / HALF_VIEW + depth / 3;
      const vector = ([x, y, z], by = 1) => ({ x: by * x, y: by * y, z: by * z });
      return { eye: vector(toward, distance), up: vector(up), center: vector([0, 0, 0]) };
    }

    seek(time) {
      this.pause();
      this.time = time;
      this.request = requestAnimationFrame(() => this.render());
    }

    // To and fro, easing at the ends. From the end it starts over, so that it first runs forwards.
    play() {
      const phase = Math.acos(1 - 2 * (this.time % 1));
      const began = performance.now();
      const step = () => {
        this.time = (1 - Math.cos(phase + (Math.PI * (performance.now() - began)) / SWEEP_MS)) / 2;
        this.render();
        this.request = requestAnimationFrame(step);
      };
      this.pause();
      this.playing = true;
      this.button.textContent = "Pause";
      step();
    }

    pause() {
      cancelAnimationFrame(this.request);
      this.playing = false;
      this.button.textContent = "Play";
    }
  }

  function draw(scene, name) {
    const root = document.getElementById(`${name}-stage`);
    if (!scene) return;
    if (!root) return void requestAnimationFrame(() => draw(scene, name));
    if (!stages.has(root)) stages.set(root, new Stage(root));
    stages.get(root).show(scene);
  }

  const callbacks = { draw: (scene, name) => draw(scene, name) ?? dash_clientside.no_update };
  window.dash_clientside = { ...window.dash_clientside, scene: callbacks };
})();
