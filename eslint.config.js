import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "fixtures", "tests/node"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  // A test runs in Node, and the functions that it hands to a page run in the browser.
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
