import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { layersRule } from './scripts/layers.mjs';

export default typescript.config(
  { ignores: ['dist', 'build', 'target', 'js/generated', '.*/'] },
  js.configs.recommended,
  { files: ['**/*.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['js/**/*.ts', 'www/**/*.ts'],
    plugins: { ridgepoint: { rules: { layers: layersRule } } },
    rules: { 'ridgepoint/layers': 'error' },
  },
  // Tests and benchmarks hold functions that are sent to a page.
  { files: ['**/*.mjs', '**/*.js'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
