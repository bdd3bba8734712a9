<template>
  <div class="tw-network">
    <div ref="frame" class="tw-network-frame" :class="{ 'tw-pending': pending }">
      <canvas ref="canvas" role="img" :aria-label="shown.summary" :style="{ cursor: shown.clickable && hovered >= 0 ? 'pointer' : 'default' }"
        @mousemove="hovered = nodeAt($event)" @mouseleave="hovered = -1" @click="choose"></canvas>
      <span v-if="tip" class="tw-tip">{{ tip }}</span>
    </div>
    <div class="tw-network-key">
      <span v-for="entry in shown.key" :key="entry.label"><i :class="'tw-' + entry.shape" :style="{ background: entry.colour }"></i>{{ entry.label }}</span>
      <span v-if="shown.scale">
        {{ shown.scale.label }}: 0
        <i class="tw-ramp" :style="{ background: 'linear-gradient(to right,' + shown.scale.colours.join() + ')' }"></i>{{ shown.scale.high }}
      </span>
    </div>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ hovered: -1 }),
  computed: {
    graph() { return this.structure ? Object.freeze(JSON.parse(this.structure)) : null; },
    shown() { return Object.freeze(JSON.parse(this.state)); },
    tip() {
      if (this.pending || !(this.hovered >= 0 && this.hovered < this.graph.x.length)) return "";
      const value = this.shown.values ? this.shown.values[this.hovered] : null;
      return `Agent ${this.graph.labels[this.hovered]}` + (value === null ? "" : `: ${value}`);
    },
  },
  watch: {
    structure() { this.backdrop = null; this.redraw(); },
    state() { this.redraw(); },
    pending() { this.redraw(); },
  },
  mounted() {
    this.observer = new ResizeObserver(() => { this.backdrop = null; this.redraw(); });
    this.observer.observe(this.$refs.frame);
  },
  destroyed() {
    this.observer.disconnect();
    cancelAnimationFrame(this.due);
  },
  methods: {
    redraw() {
      cancelAnimationFrame(this.due);
      this.due = requestAnimationFrame(() => this.draw());
    },
    // Places the nodes, and draws once the links that no frame changes.
    place() {
      const { canvas, frame } = this.$refs, { x, y } = this.graph;
      const width = canvas.width = frame.clientWidth * devicePixelRatio, height = canvas.height = frame.clientHeight * devicePixelRatio;
      const reach = values => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0.05);
      this.radius = Math.min(11 * devicePixelRatio, Math.max(1.2, 0.22 * Math.min(width, height) / Math.sqrt(x.length)));
      const margin = 2.4 * this.radius, across = (width / 2 - margin) / reach(x), down = (height / 2 - margin) / reach(y);
      const stretch = this.graph.period ? 1 : 1.3;
      this.zoom = [Math.min(across, stretch * down), Math.min(down, stretch * across)];
      this.x = x.map(value => width / 2 + value * this.zoom[0]);
      this.y = y.map(value => height / 2 + value * this.zoom[1]);
      this.backdrop = Object.assign(document.createElement("canvas"), { width, height });
      this.strokeLinks(this.backdrop.getContext("2d"), "rgba(140, 140, 140, 0.4)", 0.11, () => true);
    },
    strokeLinks(pen, colour, width, wanted) {
      const { links, period } = this.graph, { x, y } = this;
      pen.strokeStyle = colour;
      pen.lineWidth = Math.max(0.6, width * this.radius);
      const line = (from, dx, dy) => {
        pen.beginPath();
        pen.moveTo(x[from], y[from]);
        pen.lineTo(x[from] + dx, y[from] + dy);
        pen.stroke();
      };
      const shortest = (gap, axis) => gap - Math.round(gap / (period[axis] * this.zoom[axis])) * period[axis] * this.zoom[axis];
      for (let i = 0; i < links.length; i += 2) {
        const a = links[i], b = links[i + 1];
        if (!wanted(a, b)) continue;
        if (period) {
          // Each end draws its half, so a link that wraps round a lattice's edge shows as two stubs.
          const dx = shortest(x[b] - x[a], 0) / 2, dy = shortest(y[b] - y[a], 1) / 2;
          line(a, dx, dy);
          line(b, -dx, -dy);
        } else line(a, x[b] - x[a], y[b] - y[a]);
      }
    },
    draw() {
      if (this.pending || !this.graph || !this.$refs.frame || !this.$refs.frame.clientWidth || !this.$refs.frame.clientHeight) return;
      if (!this.backdrop) this.place();
      const { canvas } = this.$refs, pen = canvas.getContext("2d"), { x, y, radius } = this;
      const { squares, values, scale, colours, exploited } = this.shown;
      pen.clearRect(0, 0, canvas.width, canvas.height);
      pen.drawImage(this.backdrop, 0, 0);
      if (exploited) this.strokeLinks(pen, exploited, 0.26, (a, b) => squares[a] !== squares[b]);
      const shade = value => value === null ? "#cccccc" : scale.colours[Math.round(Math.min(1, value / scale.high) * (scale.colours.length - 1))];
      for (let i = 0; i < x.length; i++) {
        pen.fillStyle = values ? shade(values[i]) : colours[squares[i]];
        if (squares[i] === "1") pen.fillRect(x[i] - 0.9 * radius, y[i] - 0.9 * radius, 1.8 * radius, 1.8 * radius);
        else {
          pen.beginPath();
          pen.arc(x[i], y[i], radius, 0, 2 * Math.PI);
          pen.fill();
        }
      }
      canvas.dataset.drawn = this.shown.summary;
    },
    nodeAt(event) {
      if (!this.backdrop || this.pending) return -1;
      let nearest = -1, least = Math.max(1.6 * this.radius, 6);
      this.x.forEach((x, i) => {
        const distance = Math.hypot(x - event.offsetX * devicePixelRatio, this.y[i] - event.offsetY * devicePixelRatio);
        if (distance < least) [nearest, least] = [i, distance];
      });
      return nearest;
    },
    choose(event) {
      const node = this.nodeAt(event);
      if (node >= 0 && this.shown.clickable) this.pick(node);
    },
  },
};
</script>

<style id="tipwatch-network">
.tw-network { display: flex; flex: 1 1 auto; flex-direction: column; min-width: 0; }
.tw-network-frame { flex: 1 1 auto; min-height: 290px; position: relative; transition: opacity 0.2s; }
.tw-network-frame.tw-pending { opacity: 0.3; transition-delay: 0.3s; }
.tw-network canvas { height: 100%; position: absolute; width: 100%; }
.tw-tip { background: #222; border-radius: 4px; color: white; font-size: 13px; max-width: 100%; overflow-wrap: anywhere; padding: 2px 8px; pointer-events: none; position: absolute; }
.tw-network-key { display: flex; flex-wrap: wrap; font-size: 13px; gap: 0 16px; justify-content: center; }
.tw-network-key i { display: inline-block; height: 11px; margin-right: 5px; vertical-align: -1px; width: 11px; }
.tw-network-key .tw-circle { border-radius: 50%; }
.tw-network-key .tw-line { height: 3px; vertical-align: 3px; width: 18px; }
.tw-network-key .tw-ramp { width: 80px; }
</style>
