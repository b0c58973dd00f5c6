// The buttons that run the models in a real engine.

import type { EngineName } from '#engines';
import { h } from '../../dom.js';
import type { Host } from '../../shell/view.js';
import { group } from '../../widgets.js';

const LABELS: Record<EngineName, string> = {
  wllama: 'Run GGUF in wllama',
  transformers: 'Run ONNX in transformers.js',
};

export function enginePart(host: Host, run: (engine: EngineName) => void): HTMLElement {
  const buttons = (Object.keys(LABELS) as EngineName[]).map((name) =>
    Object.assign(host.measureButton(LABELS[name]), {
      type: 'button',
      className: '',
      onclick: () => run(name),
    }),
  );
  const hint =
    'Kernel speed gives only an upper bound. An engine runs a file with the model’s header and random weights, so there is no download, but it takes all the memory that the model needs.';
  const element = group(
    'Its real speed',
    h('div', { className: 'controls' }, ...buttons),
    h('p', { className: 'hint' }, hint),
  );
  element.classList.add('whole-row');
  return element;
}
