// The form that says which models to look at, and what they must meet.

import { inspectModel, type InspectOptions, type ModelSource } from 'ridgepoint';
import type { EngineName } from '#engines';
import { h } from '../../dom.js';
import type { Host, Mounted } from '../../shell/view.js';
import { button, chip, field, form, group } from '../../widgets.js';
import { enginePart } from './engine.js';

const GIB = 2 ** 30;

const hint = (text: string) => h('p', { className: 'hint' }, text);

interface SourcesPart {
  element: HTMLElement;
  read(): ModelSource[];
  token(): string | undefined;
  /** Puts these files in the place of whatever was given. */
  replace(files: File[]): void;
}

function sourcesPart(): SourcesPart {
  // External data can have any ending, so the picker offers every file.
  const picker = h('input', { type: 'file', name: 'models', multiple: true });
  const links = h('textarea', {
    name: 'links',
    rows: 2,
    spellcheck: false,
    placeholder: 'owner/repository\nhttps://huggingface.co/…/model-Q4_K_M.gguf',
  });
  const token = h('input', {
    type: 'password',
    name: 'hf-token',
    autocomplete: 'off',
    placeholder: 'for gated models',
  });
  const refresh = () => (remove.hidden = !picker.files?.length);
  const remove = button('Remove', () => ((picker.value = ''), refresh()), 'quiet');
  picker.onchange = refresh;
  refresh();
  const element = group(
    'GGUF, ONNX or safetensors models',
    h('div', { className: 'fields' }, field('Links or Hugging Face repositories, one a line', links)),
    h(
      'div',
      { className: 'fields' },
      field('Or files, with their shards, data and config.json', picker),
      remove,
    ),
    h('div', { className: 'fields' }, field('Hugging Face token', token)),
    hint(
      'Only headers are read, and nothing is uploaded. The token goes to huggingface.co alone, and is not saved.',
    ),
  );
  const read = () => {
    const lines = links.value.split('\n').map((line) => line.trim());
    const sources = [...lines.filter(Boolean), ...(picker.files ?? [])];
    if (sources.length === 0)
      throw new Error('Give a link to a model, or the name of a repository, or choose a file.');
    return sources;
  };
  const replace = (files: File[]) => {
    const chosen = new DataTransfer();
    files.forEach((file) => chosen.items.add(file));
    [picker.files, links.value] = [chosen.files, ''];
    refresh();
  };
  return { element, read, token: () => token.value || undefined, replace };
}

/** An optional number, and its field. */
function amount(label: string, name: string, placeholder: string): [HTMLElement, () => number | undefined] {
  const input = h('input', { type: 'number', name, min: '0', step: 'any', placeholder });
  const read = () => {
    if (!input.validity.valid) throw new Error(`“${label}” must be a number, and not negative.`);
    return input.value === '' ? undefined : input.valueAsNumber;
  };
  return [field(label, input), read];
}

export function controls(host: Host): Pick<Mounted, 'controls' | 'openFiles'> {
  const sources = sourcesPart();
  const [contextField, context] = amount('Context, tokens', 'context', '4096');
  const [memoryField, memory] = amount('Memory, GiB', 'memory', 'any');
  const [speedField, speed] = amount('Tokens a second', 'speed', 'any');
  const [rateField, rate] = amount('Download, Mbit/s', 'download-rate', '100');
  const anyQuality = h('input', { type: 'checkbox', name: 'unknown-quality' });
  const smallCache = h('input', { type: 'checkbox', name: 'small-cache' });
  const trial = h('input', { type: 'checkbox', name: 'trial' });
  const needs = group(
    'What it must meet (optional)',
    h('div', { className: 'fields' }, contextField, memoryField, speedField, rateField),
    h(
      'div',
      { className: 'chips' },
      chip(smallCache, 'Q8_0 cache'),
      chip(trial, 'Trial allocation'),
      chip(anyQuality, 'Allow unknown quality'),
    ),
    hint(
      'Browsers do not tell how much GPU memory is free. A trial takes all that a model needs for a moment, which can disturb other tabs.',
    ),
  );
  const question = (): InspectOptions => {
    const gib = memory();
    return {
      context: context(),
      kvType: smallCache.checked ? 'Q8_0' : undefined,
      memoryBudget: gib && gib * GIB,
      minTokensPerSec: speed(),
      downloadMbps: rate(),
      allowUnknownQuality: anyQuality.checked,
      hfToken: sources.token(),
    };
  };

  let reading: AbortController | undefined;
  const inspect = async () => {
    reading?.abort();
    const { signal } = (reading = new AbortController());
    inspectButton.textContent = 'Reading…';
    host.clearMessages();
    try {
      const report = await inspectModel(sources.read(), { ...question(), signal });
      if (!signal.aborted) host.show({ report, origin: { kind: 'file', name: 'headers' } });
    } catch (thrown) {
      if (!signal.aborted) host.fail('The model could not be read.', thrown);
    }
    if (reading.signal === signal) inspectButton.textContent = 'Sizes only';
  };
  const inspectButton = button('Sizes only', () => void inspect());
  const submit = (engine?: EngineName) => {
    reading?.abort();
    try {
      const options = { ...question(), trialAllocation: trial.checked };
      host.measure({ method: 'profileModel', args: [sources.read(), options], engine });
    } catch (thrown) {
      host.fail('The run could not start.', thrown);
    }
  };
  const actions = h(
    'div',
    { className: 'whole-row controls' },
    host.measureButton('Measure on this GPU'),
    inspectButton,
  );
  const element = form(() => submit(), sources.element, needs, actions, enginePart(host, submit));
  element.classList.add('card', 'panel', 'model-form');
  return { controls: element, openFiles: (files) => (sources.replace(files), void inspect()) };
}
