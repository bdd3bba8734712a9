<template>
  <div class="tw-toolbar">
    <button class="tw-main" :disabled="ended" @click="playing = !playing">{{ playing ? "Pause" : "Play" }}</button>
    <button :disabled="ended || playing" @click="advance()">Step</button>
    <button @click="playing = false; reset()">Reset</button>
    <span class="tw-status">{{ status }}</span>
    <button @click="open">Data and code</button>
    <dialog ref="dialog" aria-label="Data and code" @close="explain(false)">
      <p>These lines of Python repeat what the page shows. The CSV file holds their <code>table</code>.</p>
      <pre>{{ code }}</pre>
      <button class="tw-main" :disabled="!code || saving" @click="saving = true; download(true)">{{ saving ? "Preparing…" : "Download CSV" }}</button>
      <button :disabled="!code" @click="copy">Copy the code</button>
      <button @click="$refs.dialog.close()">Close</button>
    </dialog>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ playing: false, saving: false }),
  watch: {
    playing() { this.askSoon(); },
    frame() { this.waiting = false; this.askSoon(); },
    epoch() { this.playing = false; },
    ended(ended) { if (ended) this.playing = false; },
    csv(bytes) {
      if (!bytes || !this.saving) return;
      const link = Object.assign(document.createElement("a"), { download: this.filename, href: URL.createObjectURL(new Blob([bytes], { type: "text/csv" })) });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60000);
      this.saving = false;
      this.download(false);
    },
  },
  destroyed() { clearTimeout(this.due); },
  methods: {
    // The browser asks for a frame only once it has the last. So frames never queue up, and a closed page costs nothing.
    askSoon() {
      clearTimeout(this.due);
      if (!this.playing || this.waiting) return;
      const now = performance.now();
      if (!this.$el.offsetParent) this.playing = false;
      else if (document.hidden || now - this.asked < 16) this.due = setTimeout(() => this.askSoon(), 4);
      else {
        [this.asked, this.waiting] = [now, true];
        this.advance();
      }
    },
    open() {
      this.playing = this.saving = false;
      this.explain(true);
      this.$refs.dialog.showModal();
    },
    copy() { navigator.clipboard.writeText(this.code); },
  },
};
</script>

<style id="tipwatch-toolbar">
.tw-toolbar { align-items: center; display: flex; flex-wrap: wrap; font-size: 14px; gap: 8px; }
.tw-toolbar button { border: 1px solid #0072b2; border-radius: 4px; color: #0072b2; font-weight: 500; min-width: 72px; padding: 4px 12px; }
.tw-toolbar button.tw-main { background: #0072b2; color: white; }
.tw-toolbar button:disabled { opacity: 0.4; }
.tw-toolbar button:focus-visible { outline: 2px solid #222; }
.tw-status { flex: 1; font-size: 15px; font-variant-numeric: tabular-nums; padding-left: 8px; }
.tw-toolbar dialog { border: 0; border-radius: 8px; box-shadow: 0 4px 30px #0006; margin: auto; padding: 20px; width: 780px; }
.tw-toolbar dialog code { background: none; box-shadow: none; color: inherit; font-size: inherit; }
.tw-toolbar pre { background: #f3f4f6; font-size: 13px; margin-bottom: 14px; max-height: 60vh; min-height: 80px; overflow: auto; padding: 12px; }
</style>
