<template>
  <div class="tw-network">
    <div ref="frame" class="tw-network-frame" :class="{ 'tw-pending': pending }">
      <canvas ref="canvas" role="img" :aria-label="shown.summary" :style="{ cursor, touchAction: zoom > 1 ? 'none' : 'auto' }"
        @pointerdown="grab" @pointermove="move" @pointerleave="hovered = -1" @click="choose" @wheel="wheel"></canvas>
      <span v-if="tip" class="tw-tip">{{ tip }}</span>
      <span class="tw-zoom">
        <button aria-label="Zoom in" title="Zoom in (or Ctrl and the wheel), then drag" @click="magnify(1.6)">+</button>
        <button aria-label="Zoom out" title="Zoom out" :disabled="zoom === 1" @click="magnify(1 / 1.6)">−</button>
      </span>
    </div>
    <div class="tw-network-key">
      <span v-for="entry in shown.key" :key="entry.label"><i :class="'tw-' + entry.shape" :style="{ background: entry.colour }"></i>{{ entry.label }}</span>
      <span v-if="graph && graph.widths">thicker: heavier link</span>
      <span v-if="graph && graph.directed">arrow: the way a strategy passes</span>
      <span v-if="shown.scale">
        {{ shown.scale.label }}: 0
        <i class="tw-ramp" :style="{ background: 'linear-gradient(to right,' + shown.scale.colours.join() + ')' }"></i>{{ shown.scale.high }}
      </span>
    </div>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ hovered: -1, zoom: 1 }),
  computed: {
    graph() { return this.structure ? Object.freeze(JSON.parse(this.structure)) : null; },
    shown() { return Object.freeze(JSON.parse(this.state)); },
    cursor() { return this.shown.clickable && this.hovered >= 0 ? "pointer" : this.zoom > 1 ? "grab" : "default"; },
    tip() {
      if (this.pending || !(this.hovered >= 0 && this.hovered < this.shown.kinds.length)) return "";
      const value = this.shown.values ? this.shown.values[this.hovered] : this.shown.names?.[this.kind(this.hovered)];
      return `Agent ${this.graph.labels?.[this.hovered] ?? this.hovered}` + (value === null || value === undefined ? "" : `: ${value}`);
    },
  },
  watch: {
    structure() { this.redraw(true); },
    state() { this.redraw(); },
    pending() { this.redraw(); },
  },
  mounted() {
    this.shift = [0, 0];
    this.observer = new ResizeObserver(() => this.redraw(true));
    this.observer.observe(this.$refs.frame);
  },
  destroyed() {
    this.observer.disconnect();
    cancelAnimationFrame(this.due);
  },
  methods: {
    kind(node) { return this.shown.kinds.charCodeAt(node) - 48; },
    redraw(moved) {
      if (moved) this.placed = false;
      this.due ||= requestAnimationFrame(() => { this.due = 0; this.draw(); });
    },
    // Places the nodes, and draws once the links that no frame changes.
    place() {
      const { canvas, frame } = this.$refs, { x, y, image } = this.graph;
      const width = canvas.width = frame.clientWidth * devicePixelRatio, height = canvas.height = frame.clientHeight * devicePixelRatio;
      const centre = [width / 2 + this.shift[0], height / 2 + this.shift[1]];
      this.placed = true;
      if (image) {
        this.cell = this.zoom * Math.min(width / image.columns, height / image.rows);
        this.corner = [centre[0] - this.cell * image.columns / 2, centre[1] - this.cell * image.rows / 2];
        this.backdrop = Object.assign(document.createElement("canvas"), { width: image.columns, height: image.rows });
        return;
      }
      const reach = values => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0.05);
      const radius = Math.min(11 * devicePixelRatio, Math.max(1.2, 0.22 * Math.min(width, height) / Math.sqrt(x.length)));
      const across = (width / 2 - 2.4 * radius) / reach(x), down = (height / 2 - 2.4 * radius) / reach(y), stretch = this.graph.period ? 1 : 1.3;
      this.radius = Math.min(11 * devicePixelRatio, radius * this.zoom ** 0.7);
      this.unit = [this.zoom * Math.min(across, stretch * down), this.zoom * Math.min(down, stretch * across)];
      this.x = x.map(value => centre[0] + value * this.unit[0]);
      this.y = y.map(value => centre[1] + value * this.unit[1]);
      this.backdrop = Object.assign(document.createElement("canvas"), { width, height });
      this.strokeLinks(this.backdrop.getContext("2d"), this.graph, "rgba(140, 140, 140, 0.45)", 0.11, () => true);
    },
    strokeLinks(pen, { links, widths, directed }, colour, width, wanted) {
      const { period } = this.graph, { x, y, radius } = this;
      const shortest = (gap, axis) => gap - Math.round(gap / (period[axis] * this.unit[axis])) * period[axis] * this.unit[axis];
      const line = (fromX, fromY, dx, dy) => { pen.moveTo(fromX, fromY); pen.lineTo(fromX + dx, fromY + dy); };
      pen.strokeStyle = colour;
      for (let i = 0; i < links.length; i += 2) {
        const a = links[i], b = links[i + 1];
        if (!wanted(a, b)) continue;
        let dx = x[b] - x[a], dy = y[b] - y[a];
        pen.lineWidth = Math.max(0.6, width * radius) * (widths ? widths[i / 2] : 1);
        pen.beginPath();
        if (period) {
          // Each end draws its half, so a link that wraps round a lattice's edge shows as two stubs.
          [dx, dy] = [shortest(dx, 0), shortest(dy, 1)];
          line(x[a], y[a], dx / 2, dy / 2);
          line(x[b], y[b], -dx / 2, -dy / 2);
        } else line(x[a], y[a], dx, dy);
        if (directed) {
          const angle = Math.atan2(dy, dx), tip = [x[b] - 1.4 * radius * Math.cos(angle), y[b] - 1.4 * radius * Math.sin(angle)];
          for (const turn of [-0.45, 0.45]) line(...tip, -1.1 * radius * Math.cos(angle + turn), -1.1 * radius * Math.sin(angle + turn));
        }
        pen.stroke();
      }
    },
    // Each node's place in the palette, whose last colour stands for a value that is not known yet.
    shades() {
      const { values, scale, colours, kinds } = this.shown;
      if (!values) return [colours, node => kinds.charCodeAt(node) - 48];
      const top = scale.colours.length - 1;
      return [[...scale.colours, "#cccccc"], node => values[node] === null ? top + 1 : Math.round(Math.min(1, values[node] / scale.high) * top)];
    },
    drawImage(pen) {
      const { rows, columns } = this.graph.image, [palette, shade] = this.shades(), picture = new ImageData(columns, rows);
      const pixels = new DataView(picture.data.buffer), codes = palette.map(colour => parseInt(colour.slice(1) + "ff", 16));
      for (let node = 0; node < rows * columns; node++) pixels.setUint32(4 * node, codes[shade(node)]);
      this.backdrop.getContext("2d").putImageData(picture, 0, 0);
      pen.imageSmoothingEnabled = false;
      pen.drawImage(this.backdrop, ...this.corner, this.cell * columns, this.cell * rows);
      const { marked } = this.shown;
      for (const node of marked ? [...marked.nodes, ...marked.links] : []) {
        [pen.strokeStyle, pen.lineWidth] = [marked.colour, 3];
        pen.strokeRect(this.corner[0] + this.cell * (node % columns), this.corner[1] + this.cell * Math.floor(node / columns), this.cell, this.cell);
      }
    },
    drawNodes(pen) {
      const { x, y, radius } = this, { kinds, squares, exploited, marked } = this.shown, [palette, shade] = this.shades();
      pen.drawImage(this.backdrop, 0, 0);
      if (exploited) this.strokeLinks(pen, this.graph, exploited, this.graph.widths ? 0.16 : 0.26, (a, b) => kinds[a] !== kinds[b]);
      if (marked) this.strokeLinks(pen, marked, marked.colour, 0.5, () => true);
      const disc = (node, size) => { pen.beginPath(); pen.arc(x[node], y[node], size, 0, 2 * Math.PI); pen.fill(); };
      for (const node of marked?.nodes ?? []) { pen.fillStyle = marked.colour; disc(node, 1.4 * radius + 3); }
      for (let node = 0; node < x.length; node++) {
        pen.fillStyle = palette[shade(node)];
        if (squares && kinds[node] === "1") pen.fillRect(x[node] - 0.9 * radius, y[node] - 0.9 * radius, 1.8 * radius, 1.8 * radius);
        else disc(node, radius);
      }
    },
    draw() {
      const { canvas, frame } = this.$refs;
      if (this.pending || !this.graph || !frame?.clientWidth || !frame.clientHeight) return;
      if (!this.placed) this.place();
      const pen = canvas.getContext("2d");
      pen.clearRect(0, 0, canvas.width, canvas.height);
      this.graph.image ? this.drawImage(pen) : this.drawNodes(pen);
      canvas.dataset.drawn = this.shown.summary;
    },
    nodeAt(event) {
      if (!this.placed || this.pending) return -1;
      const across = event.offsetX * devicePixelRatio, down = event.offsetY * devicePixelRatio, { image } = this.graph;
      if (image) {
        const column = Math.floor((across - this.corner[0]) / this.cell), row = Math.floor((down - this.corner[1]) / this.cell);
        return column >= 0 && column < image.columns && row >= 0 && row < image.rows ? row * image.columns + column : -1;
      }
      let nearest = -1, least = Math.max(1.6 * this.radius, 6);
      this.x.forEach((x, node) => {
        const distance = Math.hypot(x - across, this.y[node] - down);
        if (distance < least) [nearest, least] = [node, distance];
      });
      return nearest;
    },
    magnify(factor, about = [0, 0]) {
      const zoom = Math.min(40, Math.max(1, this.zoom * factor));
      this.shift = this.shift.map((shift, axis) => zoom < 1.01 ? 0 : about[axis] + (shift - about[axis]) * zoom / this.zoom);
      this.zoom = zoom < 1.01 ? 1 : zoom;
      this.redraw(true);
    },
    wheel(event) {
      if (!event.ctrlKey) return;
      event.preventDefault();
      const { width, height } = this.$refs.canvas;
      this.magnify(event.deltaY < 0 ? 1.2 : 1 / 1.2, [event.offsetX * devicePixelRatio - width / 2, event.offsetY * devicePixelRatio - height / 2]);
    },
    grab(event) { [this.held, this.dragged] = [[event.clientX, event.clientY], false]; },
    move(event) {
      const by = this.held && event.buttons && this.zoom > 1 && [event.clientX - this.held[0], event.clientY - this.held[1]];
      if (by && (this.dragged || Math.hypot(...by) > 4)) {
        this.shift = this.shift.map((shift, axis) => shift + by[axis] * devicePixelRatio);
        [this.held, this.dragged] = [[event.clientX, event.clientY], true];
        this.redraw(true);
      } else this.hovered = this.nodeAt(event);
    },
    choose(event) {
      const node = this.nodeAt(event);
      if (node >= 0 && this.shown.clickable && !this.dragged) this.pick(node);
    },
  },
};
</script>

<style id="tipwatch-network">
.tw-network { display: flex; flex: 1 1 auto; flex-direction: column; min-width: 0; }
.tw-network-frame { flex: 1 1 auto; min-height: 290px; position: relative; transition: opacity 0.2s; }
.tw-network-frame.tw-pending { opacity: 0.3; transition-delay: 0.3s; }
.tw-network canvas { height: 100%; position: absolute; width: 100%; }
.tw-tip { background: #222; border-radius: 4px; color: white; font-size: 13px; max-width: 85%; overflow-wrap: anywhere; padding: 2px 8px; pointer-events: none; position: absolute; }
.tw-zoom { display: flex; flex-direction: column; gap: 3px; position: absolute; right: 0; }
.tw-zoom button { background: white; border: 1px solid #aaa; border-radius: 4px; color: #222; height: 26px; line-height: 1; width: 26px; }
.tw-zoom button:disabled { color: #bbb; }
.tw-network-key { display: flex; flex-wrap: wrap; font-size: 13px; gap: 0 16px; justify-content: center; overflow-wrap: anywhere; }
.tw-network-key i { display: inline-block; height: 11px; margin-right: 5px; vertical-align: -1px; width: 11px; }
.tw-network-key .tw-circle { border-radius: 50%; }
.tw-network-key .tw-line { height: 3px; vertical-align: 3px; width: 18px; }
.tw-network-key .tw-ramp { width: 80px; }
</style>
