import { h } from '../../dom.js';
import type { Layout } from '../../report/pane.js';
import { table, tiles, warnings } from '../../report/sections.js';
import type { Host, View } from '../../shell/view.js';
import { chip, field, form } from '../../widgets.js';

/** Sections that are drawn as something other than a table. */
const NOT_TABLES = ['environment', 'conditions', 'headline', 'warnings'];
const NARROW_TABLES = ['transfers', 'launch'];
/** A phone slows within a minute or two, and a laptop may take five. */
const SUSTAINED_SECONDS = [0, 10, 60, 120, 300];

function controls(host: Host): HTMLElement {
  const quick = h('input', { type: 'radio', name: 'preset', value: 'quick', checked: true });
  const full = h('input', { type: 'radio', name: 'preset', value: 'full' });
  const presets = h(
    'div',
    { className: 'chips', role: 'radiogroup', ariaLabel: 'Length of the run' },
    chip(quick, 'Quick', h('small', {}, 'seconds')),
    chip(full, 'Full', h('small', {}, 'about a minute')),
  );
  const lengths = SUSTAINED_SECONDS.map((seconds) =>
    h('option', { value: String(seconds) }, seconds ? `${seconds} s` : 'No'),
  );
  const sustain = h('select', { name: 'sustain' }, ...lengths);
  const submit = () => {
    const sustainSeconds = Number(sustain.value) || undefined;
    host.measure({
      method: 'profileDevice',
      args: [{ preset: full.checked ? 'full' : 'quick', sustainSeconds }],
    });
  };
  return form(submit, host.measureButton('Measure this GPU'), presets, field('Then keep it busy', sustain));
}

const layout: Layout = async ({ report, origin }, sections) => {
  const charts = await import('../../report/charts.js');
  const section = (id: string) => sections.find((each) => each.id === id);
  const [headline, warningsSection] = [section('headline'), section('warnings')];
  // During a run these keep their places before they have anything to show, so that nothing below them moves.
  const running = origin.kind === 'running';
  const paired = NARROW_TABLES.every(section);
  return [
    (running || headline) && tiles(headline),
    charts.roofline(report, sections) ?? (running && charts.awaited('roofline', 'Roofline')),
    warningsSection && warnings(warningsSection),
    charts.sustained(report),
    charts.workingSet(report, sections),
    ...sections
      .filter(({ id }) => !NOT_TABLES.includes(id))
      .map((each) => table(each, paired && NARROW_TABLES.includes(each.id))),
  ];
};

export const device: View = {
  id: 'device',
  title: 'Device',
  heading: 'How fast is this GPU?',
  lede: 'Measure its memory and arithmetic roofs, and see how near real kernels come.',
  manual: 'device',
  mount: (host) => ({ controls: controls(host), layout }),
};
