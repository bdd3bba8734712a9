<template>
  <form class="tw-controls" @submit.prevent>
    <div v-for="field in fields" :key="field.name" :class="['tw-' + field.kind, { 'tw-half': field.half, 'tw-named': field.named }]" :title="field.help">
      <label>
        <span>{{ field.label }}<output v-if="field.kind === 'slider'">{{ entry(field) }}</output></span>
        <select v-if="field.kind === 'choice'" :aria-label="field.label" :value="entry(field)" @change="send(field, $event.target.value)">
          <option v-for="[value, label] in field.options" :key="value" :value="value">{{ label }}</option>
        </select>
        <input v-else-if="field.kind === 'switch'" type="checkbox" :checked="entry(field) === 'yes'" @change="send(field, $event.target.checked ? 'yes' : 'no')">
        <input v-else-if="field.kind === 'slider'" type="range" :aria-label="field.label" :min="field.low" :max="field.high" :step="field.step"
          :value="entry(field)" @input="send(field, $event.target.value)">
        <textarea v-else-if="field.kind === 'lines'" :aria-label="field.label" :rows="Math.max(2, entry(field).split('\n').length)" :value="entry(field)"
          @input="type(field, $event.target.value)" @blur="send(field, $event.target.value)"></textarea>
        <input v-else :type="field.kind" :step="field.step || 'any'" :placeholder="field.placeholder" :value="entry(field)"
          @input="type(field, $event.target.value)" @change="send(field, $event.target.value)" @blur="leave(field, $event.target.value)">
      </label>
      <small v-if="field.note">{{ field.note }}</small>
    </div>
  </form>
</template>

<script>
module.exports = {
  // What the user has entered stands until Python has heard it, so that a slower answer cannot undo it.
  data: () => ({ entered: {}, sent: 0 }),
  computed: {
    fields() { return JSON.parse(this.form); },
  },
  created() { this.sent = this.heard; },
  methods: {
    entry(field) {
      const own = this.entered[field.name];
      return own && own.number > this.heard ? own.text : field.value;
    },
    type(field, text) { this.$set(this.entered, field.name, { text, number: Infinity }); },
    leave(field, text) { if (this.entered[field.name]?.number === Infinity) this.send(field, text); },
    send(field, text) {
      this.$set(this.entered, field.name, { text, number: ++this.sent });
      this.change({ name: field.name, text, number: this.sent });
    },
  },
};
</script>

<style id="tipwatch-controls">
.tw-controls { align-items: end; display: grid; font-size: 13px; gap: 5px 10px; grid-template-columns: 1fr 1fr; }
.tw-controls > div { grid-column: span 2; min-width: 0; }
.tw-controls > .tw-half { grid-column: span 1; }
.tw-controls label { display: flex; flex-direction: column; }
.tw-controls span { line-height: 18px; max-height: 54px; overflow: hidden; overflow-wrap: anywhere; }
.tw-controls small { display: block; font-size: 12px; line-height: 15px; opacity: 0.8; padding-top: 2px; }
.tw-controls output { float: right; font-weight: 500; }
.tw-controls select, .tw-controls textarea, .tw-controls input[type=number], .tw-controls input[type=text] {
  appearance: auto; background: white; border: 1px solid #aaa; border-radius: 4px; color: #222; font-size: 14px; min-height: 27px; padding: 0 5px; width: 100%;
}
.tw-controls textarea { font-family: monospace; line-height: 18px; padding: 4px 5px; }
.tw-controls input { accent-color: #0072b2; }
.tw-controls .tw-named :is(select, textarea, input) { outline: 2px solid #d55e00; }
.tw-controls .tw-switch label { align-items: center; flex-direction: row-reverse; gap: 7px; justify-content: flex-end; min-height: 22px; }
</style>
