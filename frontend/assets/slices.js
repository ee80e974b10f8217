// Draws what frontend/slices.py describes, on canvases: plotly redraws too slowly for a slider.
(() => {
  const ARRAYS = { u1: Uint8Array, u2: Uint16Array };
  const FOOTER = 40; // Under each image, for its two scales.
  const NARROWEST = 340; // That those scales are given, where there is room.
  const PIXELS_IN_MOTION = 30_000; // A large slice is drawn whole once it rests.
  const SWEEP_MS = 2000;
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const MOST_DOUBLINGS = 4; // Of the zoom.
  const [INK, GRID] = ["#1e2a30", "#f0a030"];
  const viewers = new WeakMap();
  const address = () => dash_clientside.address;
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const short = (value) => String(Number(value.toPrecision(6))).replace("-", "−");
  const noFinerThan = (step, value, unit = 10 ** Math.ceil(Math.log10(step))) => short(unit * Math.round(value / unit));

  class Field {
    constructor({ frames, ...rest }, voxels = rest.shape) {
      Object.assign(this, rest);
      this.frames = frames.map(({ dtype, bdata }) => {
        const text = atob(bdata);
        const bytes = new Uint8Array(text.length);
        for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
        return new ARRAYS[dtype](bytes.buffer);
      });
      this.scales = this.shape.map((count, axis) => (count - 1) / (voxels[axis] - 1 || 1));
    }

    // By the polynomial through its frames, at a time from 0 to 1.
    levelsAt(time) {
      const { frames } = this;
      if (frames.length === 1) return frames[0];
      const [levels, at] = [new Float32Array(frames[0].length), time * (frames.length - 1)];
      frames.forEach((frame, j) => {
        const weight = frames.reduce((w, _, k) => (k === j ? w : (w * (at - k)) / (j - k)), 1);
        for (let n = 0; n < levels.length; n++) levels[n] += weight * frame[n];
      });
      return levels;
    }

    // Linearly between its nodes, at places in voxels. Beyond its border, the border is repeated.
    read([xs, ys, zs], time) {
      const { low, step, shape: [nx, ny, nz], scales: [sx, sy, sz] } = this;
      const [v, found] = [this.levelsAt(time), new Float32Array(xs.length)];
      const [dx, dy, dz] = [ny * nz, nz, nz > 1 ? 1 : 0];
      for (let n = 0; n < found.length; n++) {
        const x = Math.min(Math.max(xs[n] * sx, 0), nx - 1), i = Math.min(x | 0, nx - 2);
        const y = Math.min(Math.max(ys[n] * sy, 0), ny - 1), j = Math.min(y | 0, ny - 2);
        const z = Math.min(Math.max(zs[n] * sz, 0), nz - 1), k = Math.min(z | 0, nz - 1 - dz);
        const a = i * dx + j * dy + k, b = a + dx;
        const near = mix(mix(v[a], v[a + dz], z - k), mix(v[a + dy], v[a + dy + dz], z - k), y - j);
        const far = mix(mix(v[b], v[b + dz], z - k), mix(v[b + dy], v[b + dy + dz], z - k), y - j);
        found[n] = low + step * mix(near, far, x - i);
      }
      return found;
    }
  }

  function mix(a, b, share) {
    return a + share * (b - a);
  }

  // The voxels of one slice, in rows from the top of the screen. Past the `most`, fewer stand for them.
  function cut(shape, axis, slice, most) {
    const [across, up] = [0, 1, 2].filter((each) => each !== axis);
    const share = Math.min(1, Math.sqrt(most / (shape[across] * shape[up])));
    const [columns, rows] = [Math.ceil(share * shape[across]), Math.ceil(share * shape[up])];
    const places = shape.map(() => new Float32Array(columns * rows).fill(slice));
    for (let n = 0; n < columns * rows; n++) {
      places[across][n] = (((n % columns) + 0.5) * shape[across]) / columns - 0.5;
      places[up][n] = ((rows - 0.5 - Math.floor(n / columns)) * shape[up]) / rows - 0.5;
    }
    return { across, up, columns, rows, places };
  }

  // Marching squares, in pixels of the slice, at every `gap` from `first` or at that level alone.
  function contours(path, values, { columns, rows }, first, gap = Infinity) {
    const [xs, ys] = [[0.5, 1.5, 1.5, 0.5], [0.5, 0.5, 1.5, 1.5]];
    for (let row = 0; row < rows - 1; row++) {
      for (let column = 0, n = row * columns; column < columns - 1; column++, n++) {
        const p = values[n], q = values[n + 1], r = values[n + columns + 1], s = values[n + columns];
        const least = Math.min(p, q, r, s), most = Math.max(p, q, r, s);
        let level = gap < Infinity ? first + gap * Math.ceil((least - first) / gap) : first;
        for (; level >= least && level < most; level += gap) {
          const corners = [p, q, r, s];
          for (let a = 0, crossings = 0; a < 4; a++) {
            const b = (a + 1) % 4;
            if (corners[a] > level === corners[b] > level) continue;
            const share = (level - corners[a]) / (corners[b] - corners[a]);
            path[crossings++ % 2 ? "lineTo" : "moveTo"](column + mix(xs[a], xs[b], share), row + mix(ys[a], ys[b], share));
          }
        }
      }
    }
    return path;
  }

  function paint(context, colours, left, width) {
    const gradient = context.createLinearGradient(left, 0, left + width, 0);
    colours.forEach((colour, k) => gradient.addColorStop(k / (colours.length - 1), colour));
    context.fillStyle = gradient;
  }

  class Panel {
    constructor(parent, viewer, described) {
      Object.assign(this, described, { viewer });
      const card = add(parent, "figure", { className: "card stack tight" });
      const heading = (this.heading = add(card, "div", { className: "row spread" }));
      add(heading, "h2", { textContent: this.title });
      add(heading, "button", { className: "button quiet", textContent: "Save picture", onclick: () => this.save() });
      this.canvas = add(card, "canvas", { role: "img", ariaLabel: this.title, tabIndex: 0 });
      add(card, "figcaption", { className: "hint", textContent: this.caption });
      this.reading = add(card, "output", { className: "hint", ariaLive: "off" });
      this.canvas.onpointermove = this.canvas.onpointerdown = (event) => this.track(event);
      this.canvas.onkeydown = (event) => {
        if (!(event.key in ARROWS) || viewer.magnification === 1) return;
        event.preventDefault();
        viewer.pan(ARROWS[event.key].map((way) => 0.1 * way));
      };
      this.canvas.onpointerleave = ({ pointerType }) => pointerType === "mouse" && viewer.point();
      const ramp = new OffscreenCanvas(256, 1).getContext("2d");
      paint(ramp, this.shading.colours, 0, 256);
      ramp.fillRect(0, 0, 256, 1);
      this.ramp = new Uint32Array(ramp.getImageData(0, 0, 256, 1).data.buffer);
    }

    track(event) {
      const [before, now] = [this.held, [event.clientX / this.box.width, event.clientY / this.box.height]];
      this.held = event.buttons ? now : undefined;
      if (event.type === "pointermove" && before && this.held) this.viewer.pan(now.map((each, k) => before[k] - each));
      this.viewer.point(this.pixelAt(event));
    }

    shaded({ columns, rows }) {
      const scaled = this.shading.logarithmic ? Math.log : (value) => value;
      const [low, high] = [scaled(this.shading.low), scaled(this.shading.high)];
      const colours = new Uint32Array(this.values.length);
      for (let n = 0; n < colours.length; n++) {
        colours[n] = this.ramp[Math.min(Math.max((256 * (scaled(this.values[n]) - low)) / (high - low), 0), 255) | 0];
      }
      const pixels = new OffscreenCanvas(columns, rows);
      pixels.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(colours.buffer), columns), 0, 0);
      return pixels;
    }

    draw(canvas = this.canvas, density = devicePixelRatio) {
      const { plane, shape, described: { spacing }, room, tallest, magnification, corner } = this.viewer;
      const [wide, tall] = [plane.across, plane.up].map((axis) => shape[axis] * spacing[axis]);
      const zoom = Math.min(room / wide, tallest / tall);
      const width = Math.floor(Math.max(zoom * wide, Math.min(room, NARROWEST)));
      Object.assign(canvas.style, { width: `${width}px`, touchAction: magnification > 1 ? "none" : "" });
      const box = (this.box = { left: (width - zoom * wide) / 2, width: zoom * wide, height: zoom * tall });
      [canvas.width, canvas.height] = [width * density, (box.height + FOOTER) * density];
      const context = canvas.getContext("2d");
      context.fillStyle = "white";
      context.fillRect(0, 0, canvas.width, canvas.height);
      context.scale(density, density);
      context.imageSmoothingEnabled = false;
      const [across, down] = [magnification * box.width, magnification * box.height];
      const [left, top] = [box.left - corner[0] * across, -corner[1] * down];
      context.save();
      context.rect(box.left, 0, box.width, box.height);
      context.clip();
      context.drawImage(this.shaded(plane), left, top, across, down);
      if (this.lines) {
        const lines = new Path2D();
        lines.addPath(this.lines, new DOMMatrix([across / plane.columns, 0, 0, down / plane.rows, left, top]));
        context.strokeStyle = this.grid ? GRID : INK;
        context.stroke(lines);
      }
      context.restore();
      this.drawScales(context, width, box.height + 8, zoom * magnification);
    }

    drawScales(context, width, top, zoom) {
      const power = 10 ** Math.floor(Math.log10(width / 4 / zoom));
      const length = power * [5, 2, 1].find((each) => each * power * zoom <= width / 4 + 1e-6);
      const { colours, ticks } = this.shading;
      const bar = Math.min(0.42 * width, 200);
      const { across, up } = this.viewer.plane;
      paint(context, colours, width - bar, bar);
      context.fillRect(width - bar, top, bar, 8);
      Object.assign(context, { fillStyle: INK, strokeStyle: "#8b9499", font: "12px system-ui, sans-serif" });
      context.strokeRect(width - bar, top, bar - 0.5, 8);
      context.fillRect(0, top + 3, length * zoom, 3);
      context.fillText(`${short(length)} data unit${length === 1 ? "" : "s"};  ${"xyz"[across]} →  ${"xyz"[up]} ↑`, 0, top + 24);
      ticks.forEach((text, k) => {
        context.textAlign = ["left", "center", "right"][k];
        context.fillText(text, width - bar + (k * bar) / 2, top + 24);
      });
    }

    pixelAt({ offsetX, offsetY }) {
      const [{ left, width, height }, { plane: { columns, rows }, magnification, corner }] = [this.box, this.viewer];
      const seen = [(offsetX - left) / width, offsetY / height];
      const [x, y] = seen.map((share, k) => corner[k] + share / magnification);
      if (seen.every((share) => share >= 0 && share < 1)) return Math.floor(y * rows) * columns + Math.floor(x * columns);
    }

    save() {
      this.viewer.render();
      const canvas = document.createElement("canvas");
      this.draw(canvas, 3);
      Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download: `${this.title}.png` }).click();
    }
  }

  class Viewer {
    constructor(root, name) {
      Object.assign(this, { root, name });
      const sliders = add(root, "div", { className: "slice-sliders" });
      this.slice = this.slider(sliders, "slice", "Slice", 1);
      this.sigma = this.slider(sliders, "sigma", "Along the mode", 0.05);
      this.zoom = this.slider(sliders, "zoom", "Zoom, then drag", 0.25);
      const kept = address().recall(`${name}-centre`);
      this.centre = [0, 1].map((k) => (Number.isFinite(kept?.[k]) ? kept[k] : 0.5));
      this.button = add(this.sigma.row, "button", { className: "button primary", textContent: "Play" });
      this.button.onclick = () => (this.playing ? this.pause() : this.play());
      document.getElementById(`${name}-save`)?.addEventListener("click", () => this.pause());
      this.cards = add(root, "div", { className: "slice-panels" });
      const sizes = new ResizeObserver(() => {
        if (!root.isConnected) return sizes.disconnect(), this.pause();
        if (this.panels?.[0].heading.clientWidth !== this.room) this.request();
      });
      sizes.observe(root);
    }

    slider(parent, key, title, step) {
      const row = add(parent, "div", { className: "row" });
      add(row, "span", { className: "hint", textContent: title });
      const input = add(row, "input", { type: "range", step, ariaLabel: title });
      input.oninput = () => (key === "sigma" && this.pause(), this.request(PIXELS_IN_MOTION));
      input.onchange = () => {
        address().remember({ [`${this.name}-${key}`]: input.valueAsNumber });
        this.request();
      };
      const open = (min, max, usual) => {
        const kept = address().recall(`${this.name}-${key}`);
        Object.assign(input, { min, max, value: Number.isFinite(kept) ? kept : usual });
        row.hidden = min === max;
      };
      return { row, input, open, output: add(row, "output", { ariaLive: "off" }) };
    }

    get magnification() {
      return 2 ** this.zoom.input.valueAsNumber;
    }

    // The top left of what every panel shows, in shares of the slice's sides.
    get corner() {
      const side = 1 / this.magnification;
      return this.centre.map((each) => Math.min(Math.max(each - side / 2, 0), 1 - side));
    }

    // By shares of what is shown.
    pan(moves) {
      if (this.magnification === 1) return;
      this.centre = this.corner.map((each, k) => each + (0.5 + moves[k]) / this.magnification);
      address().remember({ [`${this.name}-centre`]: this.centre.map((each) => Number(each.toFixed(4))) });
      cancelAnimationFrame(this.panning);
      this.panning = requestAnimationFrame(() => this.panels.forEach((panel) => panel.draw()));
    }

    show(described, axis) {
      this.pause();
      this.root.hidden = !described;
      if (!described) return;
      if (described !== this.described) this.unpack(described);
      if (axis !== (this.axis ?? axis)) address().remember({ [`${this.name}-slice`]: undefined });
      this.axis = axis;
      this.slice.open(1, this.shape[axis], described.fullest[axis] + 1);
      this.sigma.open(-described.sigmas, described.sigmas, 0);
      this.zoom.open(0, MOST_DOUBLINGS, 0);
      this.render();
    }

    unpack(described) {
      this.described = described;
      this.shape = described.fields.template.shape;
      const fields = Object.entries(described.fields).map(([name, each]) => [name, new Field(each, this.shape)]);
      this.fields = Object.fromEntries(fields);
      this.moves = described.moves.map((each) => new Field(each, this.shape));
      this.cards.replaceChildren();
      this.panels = described.panels.map((each) => new Panel(this.cards, this, each));
    }

    request(most) {
      cancelAnimationFrame(this.frame);
      this.frame = requestAnimationFrame(() => this.render(most));
    }

    render(most = Infinity) {
      if (this.root.hidden || !this.panels) return;
      const { sigmas, spacing, cell, edge } = this.described;
      const [slice, sigma] = [this.slice.input.valueAsNumber, this.sigma.input.valueAsNumber];
      const time = sigmas ? (sigma + sigmas) / (2 * sigmas) : 0;
      const before = this.plane;
      const plane = (this.plane = cut(this.shape, this.axis, slice - 1, most));
      const origins = plane.places.map((places, axis) => {
        const moved = this.moves[axis]?.read(plane.places, time);
        for (let n = 0; n < moved?.length; n++) moved[n] += places[n];
        return moved ?? places;
      });
      this.room = this.panels[0].heading.clientWidth;
      this.tallest = (this.panels.length > 3 ? 0.35 : 0.55) * (window.frameElement ? parent : window).innerHeight + 40;
      for (const panel of this.panels) {
        panel.values = this.fields[panel.field].read(panel.warped ? origins : plane.places, time);
        if (panel.outlined) panel.lines = contours(new Path2D(), this.fields.template.read(plane.places, 0), plane, edge);
        if (panel.grid) {
          const ruled = (path, axis) => contours(path, origins[axis], plane, (this.shape[axis] - 1 + cell / spacing[axis]) / 2, cell / spacing[axis]);
          panel.lines = [plane.across, plane.up].reduce(ruled, new Path2D());
        }
        if (this.room) panel.draw();
      }
      this.slice.output.value = `${slice} of ${this.shape[this.axis]}`;
      this.sigma.output.value = `${sigma > 0 ? "+" : ""}${sigma.toFixed(2).replace("-", "−")} σ`;
      this.zoom.output.value = `${this.magnification.toFixed(1)}×`;
      this.point(plane.columns === before?.columns ? this.pointed : undefined);
    }

    // Every panel tells its value at the pixel under the pointer.
    point(pixel) {
      this.pointed = pixel < this.plane.places[0].length ? pixel : undefined;
      const voxel = this.plane.places.map((places) => places[pixel]);
      const world = this.described.place.map((row) => row.slice(0, -1).reduce((sum, rate, k) => sum + rate * voxel[k], row.at(-1)));
      const place = world.map((each, axis) => noFinerThan(this.described.spacing[axis] / 20, each)).join(", ");
      for (const { reading, values, field, shading } of this.panels) {
        const step = Math.max(this.fields[field].step, (shading.high - shading.low) / 500);
        reading.value = this.pointed === undefined ? "" : `${noFinerThan(step, values[pixel])} at (${place})`;
      }
    }

    play() {
      const { input } = this.sigma;
      const [phase, began] = [Math.asin(input.valueAsNumber / input.max), performance.now()];
      const step = () => {
        input.value = input.max * Math.sin(phase + (Math.PI * (performance.now() - began)) / SWEEP_MS);
        this.render(PIXELS_IN_MOTION);
        this.playing = requestAnimationFrame(step);
      };
      this.button.textContent = "Pause";
      step();
    }

    pause() {
      if (!this.playing) return;
      this.playing = cancelAnimationFrame(this.playing);
      this.button.textContent = "Play";
      this.sigma.input.onchange();
    }
  }

  function draw(described, axis, name) {
    const root = document.getElementById(`${name}-stage`);
    if (!root) return void (described && requestAnimationFrame(() => draw(described, axis, name)));
    if (!viewers.has(root)) viewers.set(root, new Viewer(root, name));
    viewers.get(root).show(described, axis);
  }

  const slices = { draw: (...given) => draw(...given) ?? dash_clientside.no_update };
  window.dash_clientside = { ...window.dash_clientside, slices };
})();
