<template>
  <div class="tw-toolbar">
    <!-- Play and Step take a click even at the end of a run, as a setting just typed may be starting another. -->
    <button class="tw-button tw-main" :aria-disabled="String(ended)" @click="playing ? pause() : (playing = true)">{{ playing ? "Pause" : "Play" }}</button>
    <button class="tw-button" :aria-disabled="String(ended)" :disabled="playing" @click="steps++">Step</button>
    <button class="tw-button" @click="pause(); reset()">Reset</button>
    <span class="tw-status" :class="{ 'tw-slow': slow }">{{ status }}</span>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ playing: false, steps: 0, slow: false }),
  watch: {
    playing() { this.askSoon(); },
    steps() { this.askSoon(); },
    frame() {
      clearTimeout(this.patience);
      this.waiting = this.slow = false;
      if (this.reply === "halted") this.pause();
      else if (this.reply === "played" && this.stepping && this.steps) this.steps--;
      this.askSoon();
    },
  },
  mounted() { window.addEventListener("tipwatch-pause", this.pause); },
  destroyed() {
    window.removeEventListener("tipwatch-pause", this.pause);
    this.pause();
  },
  methods: {
    pause() {
      clearTimeout(this.due);
      [this.playing, this.steps] = [false, 0];
    },
    // The browser asks for a frame only once it has the last. So frames never queue up, and a closed page costs nothing.
    askSoon() {
      clearTimeout(this.due);
      if (!(this.playing || this.steps) || this.waiting) return;
      const now = performance.now();
      if (!this.$el.offsetParent) this.pause();
      else if (document.hidden || now - this.asked < (this.reply === "busy" ? 60 : 16)) this.due = setTimeout(() => this.askSoon(), 4);
      else {
        [this.asked, this.waiting, this.stepping] = [now, true, this.steps > 0];
        this.patience = setTimeout(() => this.slow = true, 700);
        this.advance();
      }
    },
  },
};
</script>

<style id="tipwatch-toolbar">
.tw-toolbar { align-items: center; display: flex; flex: 1 1 300px; flex-wrap: wrap; gap: 8px; }
.tw-status { flex: 1 1 220px; font-size: 15px; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
</style>
