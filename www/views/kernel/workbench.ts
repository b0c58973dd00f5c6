// The shader, its spec and the buttons that run them. It is loaded on demand, since the editor is large.

import type { KernelSpec, Report } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Failure } from '../../gpu/call.js';
import type { Host } from '../../shell/view.js';
import { button, form } from '../../widgets.js';
import { Drafter } from './drafter.js';
import { Editor, type Diagnostic } from './editor.js';
import { examplePicker } from './examples.js';
import { fieldsOf, paramsOf, withValue } from './fields.js';
import { isWorkbenchLink, readWorkbenchLink, workbenchLink } from './link.js';
import { keepWork, keptWork, parseSpec, specText, wholeSpec, workOf, type Work } from './work.js';

export { readExamples } from './examples.js';

type Method = 'profileKernel' | 'tune';

/** The package's way to insist. Here it is a button. */
const API_HINT = / [^.]*`force`\./;

export class Workbench {
  readonly element: HTMLElement;
  readonly #editor = new Editor({
    changed: (how) => {
      this.#edited();
      if (how !== 'typed') void this.#draft(how === 'whole');
    },
    run: () => void this.#run('profileKernel'),
  });
  readonly #json = h('textarea', {
    name: 'spec',
    ariaLabel: 'The spec as JSON',
    rows: 14,
    spellcheck: false,
  });
  readonly #profile: HTMLButtonElement;
  readonly #fields = h('div', { className: 'spec-fields' });
  readonly #problem = h('p', { className: 'hint problem', role: 'status' });
  /** The work as it was when its spec last suited its shader. */
  #settled: Work = { source: '', spec: '' };
  #drafter = new Drafter();
  #drafting: Promise<void> = Promise.resolve();
  #again: (() => void) | undefined;
  /** The example or link last put on the bench, and the user's own work that it displaced. */
  #visitor: { work: Work; displaced: Work } | undefined;

  constructor(
    readonly host: Host,
    examples: KernelSpec[],
  ) {
    this.#profile = host.measureButton('Profile kernel');
    const tune = Object.assign(host.measureButton('Tune'), { type: 'button', className: '' });
    tune.onclick = () => void this.#run('tune');
    // Not when the editor loses the focus: new fields would move a button from under the pointer in mid-click.
    for (const each of [this.#fields, this.#json]) each.addEventListener('focusin', () => void this.#draft());
    this.#json.oninput = () => {
      this.#showFields();
      this.#edited();
    };
    const load = (spec: KernelSpec) => {
      this.#receive(workOf(spec), 'The example is loaded.', '');
      this.#edited();
    };
    this.element = form(
      () => void this.#run('profileKernel'),
      this.#editor.element,
      this.#fields,
      h(
        'details',
        { className: 'whole-row' },
        h('summary', {}, 'The whole spec, as JSON'),
        h(
          'p',
          { className: 'hint' },
          'A reference kernel, expected values, inputs and further dispatches go here.',
        ),
        this.#json,
      ),
      h(
        'div',
        { className: 'whole-row workbench-actions' },
        this.#profile,
        tune,
        button('Share as a link', () => void this.#share()),
        h('div', { className: 'examples' }, ...examplePicker(examples, load)),
      ),
      this.#problem,
    );
    this.element.classList.add('card', 'workbench');
    this.#show(keptWork() ?? workOf(examples[0] ?? {}));
  }

  /** A link's kernel is only shown. The user's own work stays in the store until they change or run this one. */
  async follow(hash: string): Promise<void> {
    if (!isWorkbenchLink(hash)) return;
    try {
      const work = workOf(await readWorkbenchLink(hash));
      this.#receive(
        work,
        'This kernel came in a link.',
        'It has not been run. Read it before you profile it.',
      );
    } catch (thrown) {
      this.host.fail('The link could not be opened.', thrown);
    }
  }

  /** Makes a sweep's setting the spec's own. */
  adopt(setting: Record<string, number>): void {
    const spec = this.#spec();
    if (!spec) return;
    const known = paramsOf(spec, this.#editor.text);
    const foreign = Object.keys(setting).filter((name) => !known.includes(name));
    if (foreign.length > 0)
      return this.host.say(
        'warning',
        'This sweep is of another kernel.',
        `The one in the editor has no ${foreign.join(' or ')}.`,
      );
    this.#json.value = specText({ ...spec, params: { ...spec.params, ...setting } });
    this.#showFields();
    this.#edited();
    this.#fields.querySelector('input')?.focus();
  }

  /** Says more of a failure than the shell can. */
  ended(report: Report | undefined, failure: Failure | undefined): void {
    const refusal = [failure, ...(report?.skipped ?? [])].find((each) => each?.code === 'too-slow');
    if (refusal && this.#again) {
      const warning = 'Running it may freeze the display, or make the system reset the GPU.';
      this.host.say(
        'warning',
        'This work was refused as too slow.',
        `${refusal.message.replace(API_HINT, '')} ${warning} `,
        button('Run it anyway', this.#again),
      );
    }
    const diagnostics = failure?.diagnostics ?? [];
    if (diagnostics.length === 0 || !diagnostics.every((each) => this.#isInEditor(each, failure))) return;
    this.#editor.mark(diagnostics);
    const item = (each: Diagnostic) => {
      const place = button(`Line ${each.line}:${each.column}`, () => this.#editor.goTo(each), 'quiet');
      return h('li', {}, place, ' ', h('code', {}, each.message));
    };
    const list = h('ul', { className: 'diagnostics' }, ...diagnostics.map(item));
    this.host.say('error', 'The shader does not compile.', list);
  }

  /** An error may also have no place, or be in the reference's shader or a dispatch's own. */
  #isInEditor({ file, line }: Diagnostic, failure: Failure | undefined): boolean {
    const spec = this.#spec();
    const elsewhere =
      failure?.message.startsWith('In the reference') || spec?.dispatches?.some((each) => each.source);
    return line > 0 && (file ?? undefined) === spec?.shader && (file !== undefined || !elsewhere);
  }

  get #work(): Work {
    return { source: this.#editor.text, spec: this.#json.value };
  }

  /** Undefined while the JSON is broken. */
  #spec(): KernelSpec | undefined {
    try {
      return parseSpec(this.#json.value);
    } catch {
      return undefined;
    }
  }

  #show(work: Work): void {
    if (work.source !== this.#editor.text) this.#editor.text = work.source;
    this.#json.value = work.spec;
    this.#settled = this.#work;
    this.#showFields();
  }

  #replace(work: Work, title: string, text: string, before = this.#work): void {
    this.#show(work);
    this.#drafter = new Drafter();
    const restore = () => {
      this.#replace(before, 'Your earlier work is back.', '');
      this.#edited();
    };
    this.host.say('info', title, text, ' ', button('Bring back what was here', restore));
  }

  /** One that was only looked at is not the work to bring back. */
  #receive(work: Work, title: string, text: string): void {
    const [here, last] = [this.#work, this.#visitor];
    const displaced =
      here.source === last?.work.source && here.spec === last.work.spec ? last.displaced : here;
    this.#replace(work, title, text, displaced);
    this.#visitor = { work: this.#work, displaced };
  }

  #showFields(): void {
    const change = (path: (string | number)[], value: unknown) => {
      this.#json.value = specText(withValue(this.#spec(), path, value) ?? {});
      this.#edited();
    };
    // The editor is left for a field, and a new draft must not take the focus out of it again.
    const focused = this.#fields.querySelector<HTMLInputElement>(':focus');
    try {
      this.#fields.replaceChildren(...fieldsOf(parseSpec(this.#json.value), this.#editor.text, change));
    } catch (thrown) {
      this.#fields.replaceChildren(h('p', { className: 'hint problem' }, (thrown as Error).message));
    }
    [...this.#fields.querySelectorAll('input')].find(({ name }) => name === focused?.name)?.focus();
  }

  #edited(): void {
    // Otherwise a reload would bring the link's kernel back over this work.
    if (isWorkbenchLink(location.hash)) history.replaceState(null, '', location.hash.split('?')[0]);
    const work = this.#work;
    if (work.source === this.#settled.source) this.#settled = work;
    this.#problem.textContent = keepWork(work)
      ? ''
      : 'This browser’s storage is full or blocked, so a reload will lose this work.';
  }

  /** Brings the spec into line with the shader. */
  #draft(whole = false): Promise<void> {
    const draft = async () => {
      const [{ source, spec }, before] = [this.#work, this.#settled];
      if (source === before.source || source.trim() === '') return;
      const { spec: next, another } = await this.#drafter.draft(source, parseSpec(spec), whole);
      const drafted = workOf(next);
      if (this.#editor.text !== source || this.#json.value !== spec) return;
      if (another)
        this.#replace(drafted, 'A spec is drafted for this shader.', 'Its sizes are guesses.', {
          ...before,
          spec,
        });
      else this.#show(drafted);
      this.#edited();
    };
    // What cannot be drafted stays as it is, and a run then says what is wrong with it.
    return (this.#drafting = this.#drafting.then(draft).catch(() => {}));
  }

  async #run(method: Method): Promise<void> {
    await this.#draft();
    // The editor's shortcut comes here even while the buttons are off.
    if (this.#profile.disabled) return;
    try {
      const spec = wholeSpec(this.#work);
      if (method === 'tune' && !spec.sweep)
        throw new Error('Give a param some values to try, such as 64, 128, 256.');
      this.#edited();
      this.#editor.mark([]);
      // Insisting is for the work that was refused, and not for whatever is typed afterwards.
      this.#again = () => this.host.measure({ method, args: [spec, { force: true }] });
      this.host.measure({ method, args: [spec, {}] });
    } catch (thrown) {
      this.host.fail('The run could not start.', thrown);
    }
  }

  async #share(): Promise<void> {
    await this.#draft();
    try {
      const value = await workbenchLink(wholeSpec(this.#work));
      const link = h('input', {
        className: 'link',
        name: 'link',
        ariaLabel: 'The link',
        readOnly: true,
        value,
      });
      link.onfocus = () => link.select();
      const copied = await navigator.clipboard?.writeText(value).then(
        () => true,
        () => false,
      );
      const text = 'It holds the shader and its spec. Opening it runs nothing.';
      this.host.say('info', copied ? 'The link is copied.' : 'Here is the link.', text, link);
    } catch (thrown) {
      this.host.fail('There is no link.', thrown);
    }
  }
}
