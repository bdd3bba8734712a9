<template>
  <label class="tw-upload" @dragover.prevent @drop.prevent="begin($event.dataTransfer.files[0])">
    <input type="file" aria-label="Series file" @change="begin($event.target.files[0]); $event.target.value = ''">
    <b>Choose or drop a file</b>
    <span>{{ progress || name }}</span>
  </label>
</template>

<script>
module.exports = {
  data: () => ({ progress: "" }),
  watch: {
    received() { this.waiting = false; this.sendNext(); },
  },
  methods: {
    begin(file) {
      if (!file) return;
      this.sending = { file, start: 0 };
      this.sendNext();
    },
    // One piece at a time, each well under the size of message that servers accept.
    async sendNext() {
      if (this.waiting) return;
      this.progress = "";
      if (!this.sending) return;
      const { file, start } = this.sending, end = start + 2 ** 21, refused = file.size > this.largest;
      this.sending = end < file.size && !refused ? { file, start: end } : null;
      [this.waiting, this.progress] = [true, `Reading ${file.name}: ${Math.round(100 * start / (file.size || 1))}%`];
      const about = { name: file.name, size: file.size, start };
      try {
        this.piece(about, [await file.slice(start, refused ? start : end).arrayBuffer()]);
      } catch (error) {
        [this.sending, this.waiting, this.progress] = [null, false, `${file.name} cannot be read; choose a file.`];
      }
    },
  },
};
</script>

<style id="tipwatch-upload">
.tw-upload { background: white; border: 1.5px dashed #0072b2; border-radius: 6px; color: #222; cursor: pointer; display: block; font-size: 13px; padding: 6px; position: relative; text-align: center; }
.tw-upload:focus-within { border-style: solid; }
.tw-upload input { height: 1px; opacity: 0; position: absolute; width: 1px; }
.tw-upload b { color: #0072b2; display: block; font-size: 14px; font-weight: 500; }
.tw-upload span { overflow-wrap: anywhere; }
</style>
