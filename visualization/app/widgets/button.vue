<template><button class="tw-button" @click="click">{{ label }}</button></template>

<script>
module.exports = {
  methods: {
    click() {
      window.dispatchEvent(new Event("tipwatch-pause"));
      this.press();
    },
  },
};
</script>
