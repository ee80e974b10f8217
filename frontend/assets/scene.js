// Draws what frontend/scene.py describes. The server never sets the camera or the player's time.
(() => {
  const ARRAYS = { f4: Float32Array, i2: Int16Array, u4: Uint32Array };
  const SWEEP_MS = 2000;
  const HALF_VIEW = Math.tan(Math.PI / 8); // plotly's field of view is 45°
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  const ZOOMS = { "+": 0.8, "=": 0.8, "-": 1.25 };
  const STEP = 0.15; // Of a key: radians of a turn, or half-widths of a pan.
  const stages = new WeakMap();
  const address = () => dash_clientside.address;
  const vector = ([x, y, z]) => ({ x, y, z });
  const axes = ({ x, y, z }) => [x, y, z];
  let lastShown; // What the server needs to write the shape that was last on a stage.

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

  function recallNumbers(name, count) {
    const kept = address().recall(name);
    return Array.isArray(kept) && kept.length === count && kept.every(Number.isFinite) ? kept : undefined;
  }

  // The shape turns to the right and upwards, and the eye's distance is multiplied by `zoom`.
  function movedCamera({ eye, center, up }, [right, upwards], zoom) {
    const mix = (a, u, b, v) => u.map((each, k) => a * each + b * v[k]);
    const unit = (v) => v.map((each) => each / Math.hypot(...v));
    const cross = (u, v) => [1, 2, 3].map((k) => u[k % 3] * v[(k + 1) % 3] - u[(k + 1) % 3] * v[k % 3]);
    const away = mix(1, axes(eye), -1, axes(center));
    const side = unit(cross(axes(up), away));
    const top = unit(cross(away, side));
    const back = unit(mix(1, unit(away), -STEP, mix(right, side, upwards, top)));
    return { center, eye: vector(mix(1, axes(center), zoom * Math.hypot(...away), back)), up: vector(unit(cross(back, side))) };
  }

  function movedRange([low, high], way, zoom) {
    const half = (high - low) / 2;
    return [-1, 1].map((end) => low + half * (1 - STEP * way + end * zoom));
  }

  function saveShape() {
    const staged = lastShown ?? { ...address().now(), tab: "template", time: 1 };
    dash_clientside.set_props("staged", { data: { ...staged, at: Date.now() } });
  }

  class Stage {
    constructor(root, name) {
      Object.assign(this, { name, picks: root.dataset.picks, places: root.dataset.places });
      this.viewpoint = root.dataset.viewpoint;
      this.plot = add(root, "div", { className: "plot", role: "figure", tabIndex: 0 });
      this.plot.ariaDescription = "The arrow keys move the shape, and + and − zoom.";
      this.plot.onkeydown = (event) => this.press(event);
      const bar = add(root, "div", { className: "player" });
      this.controls = add(bar, "div", { className: "controls" });
      this.button = add(this.controls, "button", { className: "button primary", textContent: "Play" });
      this.start = add(this.controls, "span", { className: "hint" });
      this.slider = add(this.controls, "input", { type: "range", min: 0, max: 1, step: 0.01 });
      this.end = add(this.controls, "span", { className: "hint" });
      this.reading = add(root, "output", { className: "reading" });
      const tools = add(bar, "div", { className: "tools" });
      const tool = (textContent, onclick) => add(tools, "button", { className: "button quiet", textContent, onclick });
      tool("Reset view", () => {
        address().remember({ [this.viewpoint]: undefined });
        this.render(true);
      });
      tool("Save picture", () => Plotly.downloadImage(this.plot, { filename: name, scale: 3 }));
      this.saves = root.dataset.saves;
      if (this.saves) tool("Save shape", () => (this.seek(this.time), saveShape()));
      this.button.onclick = () => (this.playing ? this.seek(this.time) : this.play());
      this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    }

    show(scene) {
      const first = !this.scene;
      this.scene = scene;
      this.traces = Object.values(scene.layers).flat().map(overTime);
      this.plot.ariaLabel = scene.description;
      this.controls.hidden = !scene.player;
      const { player } = scene;
      if (player) {
        [this.start.textContent, this.end.textContent] = [player.start, player.end];
        this.slider.ariaLabel = `${player.start} to ${player.end}`;
        const kept = address().recall(`${this.name}-time`);
        this.time ??= Number.isFinite(kept) && kept >= 0 && kept <= 1 ? kept : player.at;
        if (this.began !== undefined && this.began !== player.at) this.seek(player.at); // Another kind of motion.
        this.began = player.at;
      } else this.pause();
      this.render(first);
      if (first) this.watch();
    }

    watch() {
      const { plot } = this;
      const sizes = new ResizeObserver(() => {
        if (plot.isConnected) return plot.clientWidth && this.resized() && this.render();
        sizes.disconnect();
        this.pause();
        Plotly.purge(plot); // Browsers lend only a few WebGL contexts.
      });
      sizes.observe(plot);
      plot.on("plotly_relayout", () => {
        this.wanted = this.ranges();
        clearTimeout(this.settling); // The camera glides on for a moment.
        this.settling = setTimeout(() => plot.isConnected && this.rememberViewpoint(), 300);
      });
      if (this.picks || this.places) this.watchClicks();
    }

    resized() {
      const { clientWidth, clientHeight, layout } = this.plot;
      return clientWidth !== layout.width || clientHeight !== layout.height;
    }

    ranges() {
      const { xaxis, yaxis } = this.plot._fullLayout;
      return xaxis && [...xaxis.range, ...yaxis.range];
    }

    press(event) {
      const { key, ctrlKey, metaKey, altKey } = event;
      if (!(key in ARROWS || key in ZOOMS) || ctrlKey || metaKey || altKey) return;
      event.preventDefault();
      const [ways, zoom] = [ARROWS[key] ?? [0, 0], ZOOMS[key] ?? 1];
      const { scene, xaxis, yaxis } = this.plot._fullLayout;
      const view = scene
        ? { "scene.camera": movedCamera(scene._scene.getCamera(), ways, zoom) }
        : { "xaxis.range": movedRange(xaxis.range, ways[0], zoom), "yaxis.range": movedRange(yaxis.range, ways[1], zoom) };
      Plotly.relayout(this.plot, view);
    }

    // plotly's own click also fires when a 3D drag begins.
    watchClicks() {
      const { plot } = this;
      let hovered, pressed;
      plot.on("plotly_hover", ({ points: [point] }) => (hovered = point));
      plot.on("plotly_unhover", () => (hovered = undefined));
      plot.addEventListener("pointerdown", (down) => {
        pressed = hovered;
        const release = (up) => {
          const moved = Math.hypot(up.x - down.x, up.y - down.y) > 4;
          if (!moved && !down.target.closest(".modebar")) this.click(down, hovered ?? pressed);
        };
        addEventListener("pointerup", release, { once: true });
      });
    }

    click(event, point) {
      const value = point?.data.customdata?.[point.pointNumber];
      if (this.picks && value !== undefined) dash_clientside.set_props(this.picks, { value });
      const { xaxis, yaxis, scene } = this.plot._fullLayout;
      if (!this.places || (scene && !point)) return;
      const { left, top } = this.plot.getBoundingClientRect();
      const place = scene
        ? [point.x, point.y, point.z]
        : [xaxis.p2d(event.x - left - xaxis._offset), yaxis.p2d(event.y - top - yaxis._offset)];
      dash_clientside.set_props(this.places, { data: place });
    }

    // The eye is kept in units of the first view's distance, so that it suits any screen.
    rememberViewpoint() {
      const { scene } = this.plot._fullLayout;
      const { eye, center, up } = scene?._scene.getCamera() ?? {};
      const back = scene && axes(eye).map((each, k) => (each - axes(center)[k]) / this.distance());
      const numbers = scene ? [...back, ...axes(center), ...axes(up)] : this.ranges();
      const rounded = numbers.map((each) => Number(scene ? each.toFixed(3) : each.toPrecision(6)));
      address().remember({ [this.viewpoint]: rounded });
    }

    render(afresh = false) {
      const { plot, scene } = this;
      const layout = { ...structuredClone(scene.layout), width: plot.clientWidth, height: plot.clientHeight };
      // `uirevision` loses a drag that is under way, so the live view is read from private fields.
      const live = afresh ? undefined : plot._fullLayout;
      if (layout.scene) {
        this.camera = afresh ? this.firstCamera() : (live.scene?._scene?.getCamera() ?? this.camera);
        const refit = afresh ? 1 : this.distance() / this.framed; // The stage may have changed its proportions.
        if (refit !== 1 && layout.width / layout.height !== live.width / live.height) this.camera = movedCamera(this.camera, [0, 0], refit);
        this.framed = this.distance();
        layout.scene.camera = this.camera;
      } else {
        // plotly widens an axis to keep the scale, so a new size starts from what was last asked for.
        if (afresh) this.wanted = recallNumbers(this.viewpoint, 4) ?? [...layout.xaxis.range, ...layout.yaxis.range];
        const ranges = (afresh || this.resized() ? this.wanted : this.ranges()) ?? this.wanted;
        [layout.xaxis.range, layout.yaxis.range] = [ranges.slice(0, 2), ranges.slice(2)];
      }
      const time = this.time ?? 1;
      this.slider.value = time;
      const [low, high, unit] = scene.player?.reading ?? [];
      const signed = { signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 };
      const texts = scene.player?.readings ?? [];
      const nearest = texts[Math.round(time * (texts.length - 1))] ?? "";
      this.reading.textContent = unit ? `${(low + time * (high - low)).toLocaleString("en", signed)} ${unit}` : nearest;
      this.noteShape();
      Plotly.react(plot, this.traces.map((at) => at(time)), layout, { ...scene.config, plotGlPixelRatio: Math.min(devicePixelRatio, 2) });
    }

    noteShape() {
      if (this.saves) lastShown = { ...address().now(), tab: this.saves, time: this.time ?? 1 };
    }

    distance() {
      const [width, height, depth] = this.scene.layout.meta.box;
      const tall = this.plot.clientHeight - this.scene.layout.margin.b;
      const span = Math.max(height, (width * tall) / this.plot.clientWidth || 0, 0.1);
      return (0.6 * span) / HALF_VIEW + depth / 3;
    }

    firstCamera() {
      const { up, toward } = this.scene.layout.meta;
      const kept = recallNumbers(this.viewpoint, 9) ?? [...toward, 0, 0, 0, ...up];
      const eye = [0, 1, 2].map((k) => kept[3 + k] + this.distance() * kept[k]);
      return { eye: vector(eye), center: vector(kept.slice(3)), up: vector(kept.slice(6)) };
    }

    seek(time) {
      this.pause();
      this.time = time;
      address().remember({ [`${this.name}-time`]: Number(time?.toFixed(3) ?? 1) });
      this.noteShape();
      this.request = requestAnimationFrame(() => this.render());
    }

    // To and fro, easing at the ends. From the end it starts over, so that it first runs forwards.
    play() {
      const phase = Math.acos(1 - 2 * (this.time % 1));
      const began = performance.now();
      const step = () => {
        this.time = (1 - Math.cos(phase + (Math.PI * (performance.now() - began)) / SWEEP_MS)) / 2;
        if (!this.plot._dragging) this.render(); // A redraw would undo a flat plot's pan.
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
    if (!stages.has(root)) stages.set(root, new Stage(root, name));
    stages.get(root).show(scene);
  }

  function saveFigure(_png, _svg, filename) {
    const format = dash_clientside.callback_context.triggered_id.split("-").pop();
    const plot = document.querySelector("#export-preview .js-plotly-plot");
    Plotly.downloadImage(plot, { format, filename, scale: format === "png" ? 3 : 1 });
  }

  const callbacks = { draw: (scene, name) => draw(scene, name) ?? dash_clientside.no_update, saveShape, saveFigure };
  window.dash_clientside = { ...window.dash_clientside, scene: callbacks };
})();
