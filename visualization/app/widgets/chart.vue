<template>
  <figure class="tw-chart" :data-title="chart.title">
    <figcaption>
      <b>{{ chart.title }}</b>
      <span v-for="line in chart.lines.filter(line => line.label)" :key="line.label" :data-label="line.label">
        <i :class="'tw-' + line.style" :style="{ borderColor: line.colour }"></i>{{ line.label }}
      </span>
    </figcaption>
    <div ref="frame" class="tw-chart-frame" role="img" :aria-label="chart.title"></div>
  </figure>
</template>

<script>
module.exports = {
  computed: {
    chart() { return Object.freeze(JSON.parse(this.drawing)); },
  },
  watch: {
    drawing() { this.draw(); },
    library() { this.load(); },
  },
  mounted() {
    this.observer = new ResizeObserver(([{ contentRect: { width, height } }]) => {
      this.size = { width, height };
      if (width && height) this.plot?.setSize(this.size);
      this.draw();
    });
    this.observer.observe(this.$refs.frame);
    this.load();
  },
  destroyed() {
    this.observer.disconnect();
    this.plot?.destroy();
  },
  methods: {
    load() {
      if (!window.uPlot && this.library) window.eval(this.library);
      window.uPlot ? this.draw() : this.ask();
    },
    // A new frame only brings new points. The plot is made again when its pens or its kinds of axis change.
    draw() {
      if (!window.uPlot || !this.size?.width || !this.size.height) return;
      const { lines, x, y } = this.chart, data = [null, ...lines.map(line => [line.x, line.y])];
      const kind = axis => [axis.label, axis.dates, axis.whole, axis.first > axis.last];
      const look = JSON.stringify([kind(x), kind(y), lines.map(line => [line.colour, line.style, line.width])]);
      if (look !== this.look) {
        this.plot?.destroy();
        const ink = getComputedStyle(this.$el).color, series = lines.map(line => this.series(line, ink));
        const blank = lines.length ? [] : [this.series({}, ink)];
        this.look = look;
        this.plot = new uPlot({
          ...this.size, mode: 2, ms: 1, tzDate: time => uPlot.tzDate(new Date(time), "Etc/UTC"), padding: [8, 22, 0, 0],
          legend: { show: false }, cursor: { show: false }, series: [{}, ...series, ...blank],
          scales: { x: this.scale(x), y: this.scale(y) }, axes: [this.axis("x", ink), this.axis("y", ink)],
        }, lines.length ? data : [null, [[], []]], this.$refs.frame);
      } else if (lines.length) this.plot.setData(data, false);
      const ends = ({ first, last }) => ({ min: Math.min(first, last), max: Math.max(first, last) });
      this.plot.setScale("x", ends(x));
      this.plot.setScale("y", ends(y));
    },
    scale(axis) { return { time: axis.dates, auto: false, dir: axis.first > axis.last ? -1 : 1, range: (plot, low, high) => [low, high] }; },
    axis(name, stroke) {
      const { label, dates, whole } = this.chart[name], font = "12px Roboto, sans-serif", across = name === "x";
      const shown = {
        scale: name, stroke, font, labelFont: font, label: label || null, labelSize: 16, gap: 2, space: across ? (dates ? 110 : 70) : 22,
        size: across ? 20 : (plot, labels) => 10 + 7 * Math.max(4, ...(labels ?? []).map(text => text.length)),
        grid: { show: !across, stroke: "#8883", width: 1 }, ticks: { show: across, stroke: "#888", width: 1, size: 4 },
        border: { show: true, stroke: "#888", width: 1 }, values: dates ? this.dateLabels : this.numberLabels,
      };
      return whole ? { ...shown, incrs: Array.from({ length: 45 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3)) } : shown;
    },
    numberLabels(plot, values) {
      const size = Math.max(...values.map(Math.abs)), notation = size >= 1e7 || size < 1e-3 ? "scientific" : "standard";
      return values.map(value => value ? value.toLocaleString("en", { notation, maximumSignificantDigits: 12, useGrouping: size >= 1e4 }).toLowerCase() : "0");
    },
    dateLabels(plot, times, axis, room, step) {
      const days = step / 864e5, [start, end] = days >= 365 ? [0, 4] : days >= 28 ? [0, 7] : days >= 1 ? [0, 10] : step >= 6e4 ? [5, 16] : [11, 19];
      return times.map(time => new Date(time).toISOString().slice(start, end).replace("T", " "));
    },
    series({ colour, style, width }, ink) {
      const paint = colour === "currentColor" ? ink : colour, facets = [{ scale: "x", auto: false }, { scale: "y", auto: false }];
      const pen = style === "band" ? { fill: paint, alpha: 0.22, width: 0 } : { stroke: paint, width, cap: "round", dash: style === "dashed" ? [5, 5] : [] };
      return { ...pen, facets, paths: (plot, index) => this.trace(plot, index, style) };
    },
    // uPlot's own paths need x in order, which an orbit and a band's outline are not.
    trace(plot, index, style) {
      const path = new Path2D(), [xs, ys] = plot.data[index];
      xs.forEach((x, i) => {
        if (ys[i] === null) return;
        const across = plot.valToPos(x, "x", true), up = plot.valToPos(ys[i], "y", true);
        if (style === "dots" || !i || ys[i - 1] === null) path.moveTo(across - 0.01, up);
        path.lineTo(across, up);
      });
      return style === "band" ? { fill: path } : { stroke: path };
    },
  },
};
</script>

<style id="tipwatch-chart">
.tw-chart { display: flex; flex: 1 1 var(--tw-chart-height, 270px); flex-direction: column; margin: 0; min-height: var(--tw-chart-height, 270px); min-width: 0; }
.tw-chart figcaption { display: flex; flex-wrap: wrap; font-size: 13px; gap: 0 10px; line-height: 18px; }
.tw-chart figcaption b { font-size: 14px; font-weight: 500; margin-right: auto; overflow-wrap: anywhere; }
.tw-chart figcaption i { border-top: 2.5px solid; display: inline-block; margin-right: 4px; vertical-align: 3px; width: 16px; }
.tw-chart figcaption .tw-dashed { border-top: 2px dashed; }
.tw-chart figcaption .tw-dots { border: 3px solid; border-radius: 50%; vertical-align: 1px; width: 0; }
.tw-chart-frame { flex: 1; min-height: 84px; overflow: hidden; position: relative; }
.tw-chart-frame :is(.uplot, .u-under, .u-over, .u-axis) { position: absolute; }
.tw-chart-frame canvas { display: block; height: 100%; width: 100%; }
</style>
