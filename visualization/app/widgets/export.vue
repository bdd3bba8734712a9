<template>
  <div class="tw-export">
    <button class="tw-button" @click="open">{{ label }}</button>
    <dialog ref="dialog" :aria-label="label" @close="explain(false)">
      <p>These lines of Python repeat what the page shows. The CSV file holds their <code>table</code>.</p>
      <pre ref="code">{{ code || absence }}</pre>
      <button class="tw-button tw-main" :disabled="!code || saving" @click="saving = true; download(true)">{{ saving ? "Preparing…" : "Download CSV" }}</button>
      <button class="tw-button" :disabled="!code" @click="copy">Copy the code</button>
      <button class="tw-button" @click="$refs.dialog.close()">Close</button>
      <span role="status">{{ copied }}</span>
    </dialog>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ saving: false, copied: "" }),
  watch: {
    code(code) {
      this.copied = "";
      if (!code) this.saving = false;
    },
    csv(bytes) {
      if (!bytes || !this.saving) return;
      const link = Object.assign(document.createElement("a"), { download: this.filename, href: URL.createObjectURL(new Blob([bytes], { type: "text/csv" })) });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60000);
      this.saving = false;
      this.download(false);
    },
  },
  methods: {
    open() {
      window.dispatchEvent(new Event("tipwatch-pause"));
      this.explain(true);
      this.$refs.dialog.showModal();
    },
    async copy() {
      try {
        await navigator.clipboard.writeText(this.code);
        this.copied = "Copied.";
      } catch (refusal) {
        getSelection().selectAllChildren(this.$refs.code);
        this.copied = "The browser would not copy. The code is selected; press Ctrl-C.";
      }
    },
  },
};
</script>

<style id="tipwatch-export">
.tw-export dialog { border: 0; border-radius: 8px; box-shadow: 0 4px 30px #0006; font-size: 14px; margin: auto; padding: 20px; width: 780px; }
.tw-export dialog button { margin: 0 4px 4px 0; }
.tw-export dialog code { background: none; box-shadow: none; color: inherit; font-size: inherit; }
.tw-export pre { background: #f3f4f6; font-size: 13px; margin-bottom: 14px; max-height: 60vh; min-height: 80px; overflow: auto; padding: 12px; }
</style>
