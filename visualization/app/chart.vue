<template>
  <figure class="tw-chart" :class="{ 'tw-dimmed': dimmed }" :data-title="chart.title">
    <figcaption>
      <b>{{ chart.title }}</b>
      <span v-for="line in chart.lines.filter(line => line.label)" :key="line.label">
        <svg width="20" height="8"><path :d="line.style === 'dots' ? 'M16,4H18' : 'M2,4H18'" v-bind="pen(line)"/></svg>{{ line.label }}
      </span>
    </figcaption>
    <div ref="frame" class="tw-chart-frame">
      <svg v-if="width > 0" :width="width" :height="height" role="img" :aria-label="chart.title">
        <g v-for="tick in y.ticks" :key="'y' + tick.label">
          <path :d="`M${x.from},${y.at(tick.value)}H${x.to}`" class="tw-grid"/>
          <text :x="x.from - 6" :y="y.at(tick.value) + 4" text-anchor="end">{{ tick.label }}</text>
        </g>
        <g v-for="tick in x.ticks" :key="'x' + tick.label">
          <path :d="`M${x.at(tick.value)},${y.from}v4`" class="tw-axis"/>
          <text :x="x.at(tick.value)" :y="y.from + 16" text-anchor="middle">{{ tick.label }}</text>
        </g>
        <path :d="`M${x.from},${y.to}V${y.from}H${x.to}`" class="tw-axis"/>
        <text :x="(x.from + x.to) / 2" :y="height - 3" text-anchor="middle">{{ chart.x.label }}</text>
        <text :transform="`translate(11,${(y.from + y.to) / 2}) rotate(-90)`" text-anchor="middle">{{ chart.y.label }}</text>
        <svg :x="x.from - 6" :y="y.to - 6" :width="x.to - x.from + 12" :height="y.from - y.to + 12"
          :viewBox="`${x.from - 6} ${y.to - 6} ${x.to - x.from + 12} ${y.from - y.to + 12}`">
          <path v-for="(line, i) in chart.lines" :key="i" :d="trace(line)" v-bind="pen(line)" class="tw-trace" :data-label="line.label"/>
        </svg>
      </svg>
    </div>
  </figure>
</template>

<script>
module.exports = {
  data: () => ({ width: 0, height: 0 }),
  computed: {
    chart() { return Object.freeze(JSON.parse(this.drawing)); },
    y() { return this.axis("y", this.height - (this.chart.x.label ? 35 : 21), 7, this.height < 170 ? 22 : 34); },
    x() {
      const left = 24 + 7 * Math.max(4, ...this.y.ticks.map(tick => tick.label.length));
      return this.axis("x", left, this.width - (this.chart.x.dates ? 36 : 24), this.chart.x.dates ? 130 : 75);
    },
  },
  mounted() {
    this.observer = new ResizeObserver(([{ contentRect }]) => [this.width, this.height] = [contentRect.width, contentRect.height]);
    this.observer.observe(this.$refs.frame);
  },
  destroyed() { this.observer.disconnect(); },
  methods: {
    axis(name, from, to, spacing) {
      const { first, last, dates, whole } = this.chart[name], count = Math.max(2, Math.abs(to - from) / spacing);
      const low = Math.min(first, last), high = Math.max(first, last);
      const ticks = dates ? this.dateTicks(low, high, count) : this.numberTicks(low, high, count, whole);
      return { from, to, ticks, at: value => from + (to - from) * (value - first) / (last - first) };
    },
    multiples(step, low, high) {
      const first = Math.ceil(low / step - 1e-9);
      return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step + 0);
    },
    roundStep(least) {
      const power = 10 ** Math.floor(Math.log10(least));
      return power * [1, 2, 5, 10].find(factor => factor * power >= 0.85 * least);
    },
    numberTicks(low, high, count, whole) {
      const step = Math.max(whole ? 1 : 0, this.roundStep((high - low) / count)), size = Math.max(-low, high);
      const magnitude = value => Math.floor(Math.log10(value) + 1e-9);
      const label = value => size >= 1e7 || size < 1e-3
        ? (value ? value.toExponential(Math.max(0, magnitude(Math.abs(value)) - magnitude(step))) : "0")
        : value.toLocaleString("en", { maximumFractionDigits: Math.max(0, -magnitude(step)), useGrouping: size >= 1e4 });
      const values = this.multiples(step, low, high);
      if (values.length < 2 && !whole) return this.numberTicks(low, high, 1.5 * count, whole);
      return values.map(value => ({ value, label: label(value) }));
    },
    dateTicks(low, high, count) {
      const least = (high - low) / count, day = 864e5, text = value => new Date(value).toISOString();
      if (least > 20 * day) {
        const months = [1, 2, 3, 6].find(months => months * 31 * day >= least) || 12 * Math.max(1, this.roundStep(least / (365 * day)));
        const month = value => 12 * new Date(value).getUTCFullYear() + new Date(value).getUTCMonth();
        return this.multiples(months, month(low), month(high)).map(months => new Date(0).setUTCFullYear(0, months))
          .filter(value => value >= low).map(value => ({ value, label: text(value).slice(0, months < 12 ? 7 : 4) }));
      }
      const step = 1000 * ([1, 5, 15, 60, 300, 900, 3600, 10800, 21600, 86400, 172800, 604800].find(seconds => 1000 * seconds >= least) || 1209600);
      const [start, end] = step >= day ? [0, 10] : step >= 6e4 ? [5, 16] : [11, 19];
      return this.multiples(step, low, high).map(value => ({ value, label: text(value).slice(start, end).replace("T", " ") }));
    },
    pen(line) {
      const stroke = { stroke: line.colour, fill: "none", "stroke-width": line.width, "stroke-linejoin": "round", "stroke-linecap": "round" };
      if (line.style === "band") return { ...stroke, fill: line.colour, opacity: 0.22, "stroke-width": 0 };
      if (line.style === "dots") return { ...stroke, "stroke-dasharray": "0 1000" };
      return line.style === "dashed" ? { ...stroke, "stroke-dasharray": "5 4" } : stroke;
    },
    trace(line) {
      let lifted = true;
      return line.x.map((x, i) => {
        if (line.y[i] === null) return (lifted = true) && "";
        const point = `${this.x.at(x).toFixed(1)},${this.y.at(line.y[i]).toFixed(1)}`, move = lifted ? `M${point}h0.01` : `L${point}`;
        lifted = line.style === "dots";
        return move;
      }).join("");
    },
  },
};
</script>

<style id="tipwatch-chart">
.tw-chart { display: flex; flex: 1 1 var(--tw-chart-height, 270px); flex-direction: column; margin: 0; min-height: var(--tw-chart-height, 270px); min-width: 0; transition: opacity 0.2s; }
.tw-chart.tw-dimmed { opacity: 0.35; transition-delay: 0.4s; }
.tw-chart figcaption { display: flex; flex-wrap: wrap; font-size: 13px; gap: 0 10px; line-height: 18px; }
.tw-chart figcaption b { font-size: 14px; font-weight: 500; margin-right: auto; overflow-wrap: anywhere; }
.tw-chart figcaption svg { margin-right: 3px; overflow: visible; }
.tw-chart-frame { flex: 1; min-height: 70px; position: relative; }
.tw-chart-frame > svg { position: absolute; }
.tw-chart text { fill: currentColor; font-size: 12px; }
.tw-chart .tw-grid { stroke: currentColor; stroke-opacity: 0.1; }
.tw-chart .tw-axis { fill: none; stroke: currentColor; stroke-opacity: 0.55; }
</style>
