import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".tools/", "data/", "dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["web/**"], languageOptions: { globals: globals.nodeBuiltin } },
  // Parts of these scripts run in the page.
  { files: ["e2e/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["web/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names and values must stay text.",
        })),
      ],
    },
  },
];
