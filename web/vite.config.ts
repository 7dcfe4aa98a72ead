import vue from "@vitejs/plugin-vue";
import { defineConfig } from "vite";

export default defineConfig({
  // Relative, so that the page works under any prefix.
  base: "./",
  plugins: [vue({ features: { optionsAPI: false } })],
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    license: { fileName: ".vite/licenses.json" },
    modulePreload: false,
    rolldownOptions: { checks: { pluginTimings: false } },
  },
});
