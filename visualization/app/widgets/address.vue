<template><span hidden></span></template>

<script>
module.exports = {
  watch: {
    path() { this.write(); },
    query() { this.write(); },
  },
  methods: {
    // Replacing the entry keeps the Back button for moving between pages.
    write() {
      if (location.pathname === solara.rootPath + this.path) history.replaceState(history.state, "", location.pathname + this.query);
    },
  },
};
</script>
