<template>
  <div class="tw-table" tabindex="0">
    <table :aria-label="title">
      <thead><tr><th v-for="name in shown.columns">{{ name }}</th></tr></thead>
      <tbody><tr v-for="row in shown.rows"><td v-for="cell in row">{{ cell }}</td></tr></tbody>
    </table>
  </div>
</template>

<script>
module.exports = {
  computed: {
    shown() { return Object.freeze(JSON.parse(this.table)); },
  },
};
</script>

<style id="tipwatch-table">
.tw-table { font-size: 13px; font-variant-numeric: tabular-nums; max-height: 152px; overflow: auto; }
.tw-table table { border-collapse: collapse; width: 100%; }
.tw-table th { background: #eef0f3; color: #222; font-weight: 500; position: sticky; top: 0; }
.tw-table th, .tw-table td { overflow-wrap: anywhere; padding: 1px 8px; white-space: pre-wrap; text-align: left; }
.tw-table td { border-top: 1px solid rgba(128, 128, 128, 0.2); }
</style>
