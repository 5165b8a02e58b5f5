import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vitest/config";

/** Vite lists the licenses of bundled code. The fonts come in through CSS, so theirs are added here. */
const fontLicenses: Plugin = {
  name: "font-licenses",
  generateBundle: {
    order: "post",
    handler(_, bundle) {
      const list = bundle["licenses.txt"];
      if (list?.type !== "asset") this.error("the build has no licenses.txt");
      const notice = (font: string) =>
        `\n## ${font} (OFL-1.1)\n\n${readFileSync(`node_modules/@fontsource-variable/${font}/LICENSE`, "utf8")}`;
      list.source = [list.source, notice("inter"), notice("jetbrains-mono")].join("");
    },
  },
};

const browser = { globalSetup: "e2e/build.ts", testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  plugins: [fontLicenses],
  build: {
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: "licenses.txt" },
    chunkSizeWarningLimit: 700,
    // "use client" in libraries means nothing to an app that runs only in the browser.
    rolldownOptions: { onLog: (level, log, show) => log.code === "MODULE_LEVEL_DIRECTIVE" || show(level, log) },
  },
  server: { proxy: { "^/(v1|auth)/": { target: "http://127.0.0.1:8081" } } },
  test: {
    projects: [
      { test: { name: "unit", include: ["src/**/*.test.ts"], testTimeout: 60_000 } },
      { test: { name: "e2e", include: ["e2e/*.test.ts"], fileParallelism: false, ...browser } },
      {
        test: {
          name: "deployed",
          include: ["e2e/*.test.ts"],
          fileParallelism: false,
          ...browser,
          globalSetup: ["e2e/build.ts", "e2e/postgres.ts"],
        },
      },
      { test: { name: "screenshots", include: ["e2e/screenshots.ts"], ...browser } },
    ],
  },
});
