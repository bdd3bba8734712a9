<template>
  <form class="tw-controls" @submit.prevent>
    <label v-for="field in fields" :key="field.name" :class="['tw-' + field.kind, { 'tw-half': field.half }]" :title="field.help || field.label">
      <span>{{ field.label }}<output v-if="field.kind === 'slider'">{{ entry(field) }}</output></span>
      <select v-if="field.kind === 'choice'" :aria-label="field.label" :value="entry(field)" @change="send(field, $event.target.value)">
        <option v-for="[value, label] in field.options" :key="value" :value="value">{{ label }}</option>
      </select>
      <input v-else-if="field.kind === 'switch'" type="checkbox" :checked="entry(field)" @change="send(field, $event.target.checked)">
      <input v-else-if="field.kind === 'slider'" type="range" :aria-label="field.label" :min="field.low" :max="field.high" :step="field.step"
        :value="entry(field)" @input="send(field, $event.target.value)">
      <input v-else :type="field.kind" :step="field.step" :placeholder="field.placeholder" :value="entry(field)"
        @input="$set(entries, field.name, $event.target.value)" @change="send(field, $event.target.value)">
    </label>
  </form>
</template>

<script>
module.exports = {
  // What the user has entered, which a slower answer from Python must not undo.
  data: () => ({ entries: {} }),
  computed: {
    fields() { return JSON.parse(this.form); },
  },
  methods: {
    entry(field) { return field.name in this.entries ? this.entries[field.name] : field.value; },
    send(field, entry) {
      this.$set(this.entries, field.name, entry);
      const numeric = field.kind === "number" || field.kind === "slider";
      this.change({ name: field.name, value: numeric ? (entry === "" ? null : Number(entry)) : entry });
    },
  },
};
</script>

<style id="tipwatch-controls">
.tw-controls { display: grid; font-size: 13px; gap: 7px 10px; grid-template-columns: 1fr 1fr; }
.tw-controls label { display: flex; flex-direction: column; grid-column: span 2; justify-content: flex-end; min-width: 0; }
.tw-controls .tw-half { grid-column: span 1; }
.tw-controls span { line-height: 18px; max-height: 54px; overflow: hidden; overflow-wrap: anywhere; }
.tw-controls output { float: right; font-weight: 500; }
.tw-controls select, .tw-controls input[type=number], .tw-controls input[type=text] {
  appearance: auto; background: white; border: 1px solid #aaa; border-radius: 4px; color: #222; font-size: 14px; height: 28px; padding: 0 5px; width: 100%;
}
.tw-controls input { accent-color: #0072b2; }
.tw-controls .tw-switch { align-items: center; flex-direction: row-reverse; gap: 7px; }
</style>
