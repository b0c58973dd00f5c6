import type { Report, Section } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Block, Layout } from '../../report/pane.js';
import { table, warnings } from '../../report/sections.js';
import type { Host, View } from '../../shell/view.js';
import { chip, notice } from '../../widgets.js';
import { controls } from './controls.js';

/** A model's sections in the order shown, each with whether it shares its row. */
const PARTS = {
  speed: false,
  summary: true,
  fit: true,
  token: false,
  types: true,
  roles: true,
  products: false,
};

const MODEL_FILE = /\.(gguf|onnx|safetensors|safetensors\.index\.json)$|^config\.json$/i;

/** A table whose shares are also drawn as bars. */
function withBars(section: Section, half: boolean): Block {
  const block = table(section, half);
  const column = section.columns.findIndex(({ title }) => title === 'Share');
  const render = () => {
    const element = block.render();
    for (const cell of element.querySelectorAll<HTMLElement>(`tbody td:nth-child(${column + 1})`)) {
      cell.classList.add('share');
      cell.style.setProperty('--share', cell.textContent);
    }
    return element;
  };
  return { ...block, render };
}

function advice({ analysis: { modelChoice, models } }: Report): Block | undefined {
  if (!modelChoice) return undefined;
  const { name, url } = models[modelChoice.model ?? -1] ?? {};
  const title =
    modelChoice.speedConfirmed === false ? 'Recommended, if an engine is fast enough:' : 'Recommended:';
  // A report can come from anyone, so its link is one only if it is an ordinary one.
  const link = url?.startsWith('https://') && h('a', { href: url, rel: 'noreferrer' }, name);
  const render = () =>
    name ? notice('info', title, link || name) : notice('warning', 'No model is recommended.');
  return { key: 'advice', state: [title, name ?? null, url ?? null], render };
}

/** Picks the model whose details are shown. */
function switcher({ analysis, createdAt }: Report, shown: number, pick: (index: number) => void): Block {
  const names = analysis.models.map(({ name }) => name);
  const option = (name: string, index: number) =>
    chip(
      h('input', {
        type: 'radio',
        name: 'shown-model',
        checked: index === shown,
        onchange: () => pick(index),
      }),
      name,
    );
  const render = () =>
    h(
      'div',
      { className: 'chips model-switch', role: 'radiogroup', ariaLabel: 'Details of' },
      ...names.map(option),
    );
  // Without `shown`, so that a pick does not replace the radio that has the focus.
  return { key: 'switch', state: [names, createdAt, analysis.modelChoice?.model], render };
}

function layoutOf(host: Host): Layout {
  let picked: { createdAt: number; index: number } | undefined;
  return ({ report }, sections) => {
    const { createdAt, analysis } = report;
    const index = (picked?.createdAt === createdAt ? picked.index : analysis.modelChoice?.model) ?? 0;
    const pick = (index: number) => ((picked = { createdAt, index }), host.redraw());
    const section = (id: string) => sections.find((each) => each.id === id);
    const [overview, engine, warningsSection, skipped] = ['models', 'engine', 'warnings', 'skipped'].map(
      section,
    );
    const parts = Object.entries(PARTS).map(([part, half]) => {
      const own = section(`model/${index}/${part}`);
      return own && withBars(own, half);
    });
    return Promise.resolve([
      advice(report),
      overview && table(overview),
      engine && table(engine),
      analysis.models.length > 1 && switcher(report, index, pick),
      ...parts,
      warningsSection && warnings(warningsSection),
      skipped && table(skipped),
    ]);
  };
}

export const model: View = {
  id: 'model',
  title: 'Model',
  heading: 'Will this model run?',
  lede: 'Whether a model fits, which file to take and how fast it can go on this GPU, before you download it.',
  manual: 'models',
  withoutExample: true,
  takesFile: ({ name }) => MODEL_FILE.test(name),
  mount: (host) => ({ ...controls(host), layout: layoutOf(host) }),
};
