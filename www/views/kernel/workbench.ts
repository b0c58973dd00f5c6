// The open kernel, its editors and form, and the buttons that run it. It is loaded on demand, since the editor is large.

import type { KernelSpec, Report } from 'ridgepoint';
import { h, type Child } from '../../dom.js';
import type { Host } from '../../shell/view.js';
import { button, form } from '../../widgets.js';
import {
  beforeNewShader,
  entriesOf,
  needsDraft,
  newKernel,
  redrafted,
  relationOf,
  withSource,
  type ShaderRelation,
} from './drafter.js';
import { asEdited } from './editor.js';
import { SpecForm, type FieldProblem } from './fields.js';
import { KernelList } from './kernel-list.js';
import { parseSpec, specIn, specText, textOf, wholeSpec, type KernelText } from './kernel-text.js';
import { Library, nameOf, type SaveOutcome, type WorkbenchKernel } from './library.js';
import { isWorkbenchLink, readWorkbenchLink } from './link.js';
import { NO_MARKS } from './marks.js';
import { paramsOf, withSetting } from './params.js';
import { withValue, type SpecPath } from './paths.js';
import { Runner, type KernelMethod } from './runner.js';
import { ShaderEditors } from './shaders.js';
import { shareLink } from './share.js';

export { readExamples } from './examples.js';

const EMPTY: KernelText = { source: '', spec: '{}' };

export class Workbench {
  readonly element: HTMLElement;
  readonly runner: Runner;
  readonly #library: Library;
  readonly #list: KernelList;
  readonly #shaders = new ShaderEditors({
    changed: (text, { pasted, wholly }) => {
      this.#save(withSource(this.#kernel, text, wholly));
      if (pasted) void this.#draft();
    },
    changedInSpec: (path, text) => this.#setValue(path, text),
    addReference: () => void this.#addReference(),
    removeReference: () => this.#removeReference(),
    run: () => void this.#run('profileKernel'),
  });
  readonly #form = new SpecForm({
    changed: (path, value) => this.#setValue(path, value),
    choseEntry: (entry) => void this.#chooseEntry(entry),
  });
  readonly #json = h('textarea', {
    name: 'spec',
    ariaLabel: 'The spec as JSON',
    rows: 14,
    spellcheck: false,
  });
  readonly #jsonDetails = h(
    'details',
    { className: 'whole-row' },
    h('summary', {}, 'The whole spec, as JSON'),
    h('p', { className: 'hint' }, 'Expected values, inputs, constraints and further dispatches go here.'),
    this.#json,
  );
  readonly #profile: HTMLButtonElement;
  readonly #storageProblem = h('p', { className: 'hint problem', role: 'status' });
  /** The entry points of the main shader, as last read. */
  #entries: string[] = [];
  /** Drafts take turns, so that each starts from the result of the last. */
  #drafting: Promise<unknown> = Promise.resolve();
  /** Says again that a new kernel was drafted, since the start of a run clears the messages. */
  #repeatDraftNotice: (() => void) | undefined;

  constructor(
    readonly host: Host,
    examples: KernelSpec[],
  ) {
    const firstExample = textOf(examples[0] ?? {});
    this.#library = new Library(firstExample);
    this.runner = new Runner(host, this.#shaders, (problem) => this.#blame(problem));
    this.#list = new KernelList(examples, {
      open: (id) => this.#open(id),
      create: () => (
        this.#leaveLink(),
        this.#preview(EMPTY),
        host.clearMessages(),
        this.#shaders.main.focus()
      ),
      duplicate: () => this.#add(this.#kernel),
      remove: () => this.#remove(firstExample),
      loadExample: (spec) => (this.#leaveLink(), this.#receive(spec, 'The example is loaded.', '')),
    });
    this.#profile = host.measureButton('Profile kernel');
    const tune = Object.assign(host.measureButton('Tune'), { type: 'button', className: '' });
    tune.onclick = () => void this.#run('tune');
    // Not when the editor loses the focus: new fields would move a button from under the pointer in mid-click.
    for (const each of [this.#form.element, this.#json])
      each.addEventListener('focusin', () => void this.#draft());
    this.#json.oninput = () => {
      this.#save({ ...this.#kernel, spec: this.#json.value });
      this.#show();
    };
    this.element = form(
      () => void this.#run('profileKernel'),
      this.#list.element,
      this.#shaders.element,
      this.#form.element,
      this.#jsonDetails,
      h(
        'div',
        { className: 'whole-row workbench-actions' },
        this.#profile,
        tune,
        button('Share as a link', () => void this.#share()),
      ),
      this.#storageProblem,
    );
    this.element.classList.add('card', 'workbench');
    this.#library.followOtherTabs((open) => {
      if (open === 'untouched') return this.#list.show(this.#library);
      this.#show();
      if (open === 'edited')
        host.say('info', 'This kernel was changed in another tab.', 'That version is shown here.');
      else host.say('warning', 'This kernel was deleted in another tab.', 'Edit it or run it to keep it.');
    });
    this.#showAnotherKernel();
  }

  /** Opens the kernel in the address, if there is one. It is kept only once it is changed or run. */
  async follow(hash: string): Promise<void> {
    if (!isWorkbenchLink(hash)) return;
    try {
      this.#receive(
        await readWorkbenchLink(hash),
        'This kernel came in a link.',
        'It has not been run. Read it before you profile it.',
      );
    } catch (thrown) {
      this.host.fail('The link could not be opened.', thrown);
    }
  }

  /** Puts the winning `setting` of the sweep in `report` into the spec. */
  adopt(report: Report, setting: Record<string, number>): void {
    try {
      const spec = parseSpec(this.#kernel.spec);
      const known = paramsOf(spec, this.#kernel.source);
      const foreign = Object.keys(setting).filter((name) => !known.includes(name));
      if (foreign.length > 0 || this.runner.isOfAnotherKernel(report)) {
        const reason =
          foreign.length > 0
            ? `The one in the editor has no ${foreign.join(' or ')}.`
            : 'Tune this one to find its own winner.';
        return this.host.say('warning', 'This sweep is of another kernel.', reason);
      }
      this.#save({ ...this.#kernel, spec: specText(withSetting(spec, setting)) });
      this.#show();
      this.#form.focus(`params.${Object.keys(setting)[0]}`);
    } catch (thrown) {
      this.host.fail('The params could not be used.', thrown);
    }
  }

  get #kernel(): WorkbenchKernel {
    return this.#library.kernel;
  }

  /** Draws the open kernel in every part. */
  #show(): void {
    const kernel = this.#kernel;
    if (this.#json.value !== kernel.spec) this.#json.value = kernel.spec;
    this.#shaders.show(kernel);
    this.#form.show(kernel, this.#entries);
    this.#list.show(this.#library);
    void entriesOf(kernel.source).then((entries) => {
      const isNews = entries.length > 0 && String(entries) !== String(this.#entries);
      if (kernel.source !== this.#kernel.source || !isNews) return;
      // A kernel from a link or from an earlier version has no name to be listed by until now.
      this.#library.nameIfUnnamed(specIn(kernel.spec)?.entry ?? entries[0]);
      this.#list.show(this.#library);
      this.#entries = entries;
      this.#form.show(this.#kernel, entries);
    });
  }

  #showAnotherKernel(): void {
    this.#entries = [];
    this.#repeatDraftNotice = undefined;
    this.runner.kernelChanged();
    this.#shaders.reset(this.#kernel);
    this.#show();
  }

  #open(id: string): void {
    this.#library.open(id);
    this.#leaveLink();
    this.host.clearMessages();
    this.#showAnotherKernel();
  }

  #preview(kernel: WorkbenchKernel): void {
    this.#library.preview(kernel);
    this.#showAnotherKernel();
  }

  #add(kernel: WorkbenchKernel): void {
    this.host.clearMessages();
    this.#saved(this.#library.add(kernel));
    this.#showAnotherKernel();
  }

  #remove(whenNoneIsLeft: KernelText): void {
    const removed = this.#kernel;
    this.#library.remove();
    const next = this.#library.latestId();
    if (next) this.#open(next);
    else this.#preview(whenNoneIsLeft);
    this.host.say(
      'info',
      `${nameOf(removed)} is deleted.`,
      button('Undo', () => this.#add(removed)),
    );
  }

  /** Opens an example or a link's kernel beside the user's own. */
  #receive(spec: unknown, title: string, text: string): void {
    const { source, spec: json } = textOf(spec);
    const own = this.#library.id ?? this.#library.latestId();
    this.#preview({ source: asEdited(source), spec: json });
    this.host.say('info', title, text, ' ', own !== this.#library.id && this.#bringBack(own));
  }

  #bringBack(id: string | undefined): Child {
    return id !== undefined && button('Bring back what was here', () => this.#open(id));
  }

  /** Otherwise a reload would open the link's kernel again, in place of the one that is being worked on. */
  #leaveLink(): void {
    if (isWorkbenchLink(location.hash)) history.replaceState(null, '', location.hash.split('?')[0]);
  }

  #save(kernel: WorkbenchKernel): void {
    this.#saved(this.#library.save(kernel));
  }

  #saved(outcome: SaveOutcome): void {
    this.#leaveLink();
    this.#list.show(this.#library);
    this.#storageProblem.textContent =
      outcome === 'failed'
        ? 'This browser’s storage is full or blocked, so a reload will lose this work.'
        : '';
    if (outcome === 'copied')
      this.host.say('warning', 'Another tab changed this kernel too.', 'Both versions are in your list.');
  }

  /** Changes one value, and leaves the form as it is, since the user is typing in it or in an editor. */
  #setValue(path: SpecPath, value: unknown): void {
    const spec = (withValue(specIn(this.#kernel.spec), path, value) ?? {}) as KernelSpec;
    this.#json.value = specText(spec);
    this.#save({ ...this.#kernel, spec: this.#json.value });
    this.#form.recheck(spec);
  }

  #blame(problem: FieldProblem): void {
    // What the form does not have is in the JSON.
    if (!this.#form.blame(problem)) this.#jsonDetails.open = true;
  }

  async #addReference(): Promise<void> {
    if (!(await this.#draft())) return;
    // It takes its params and bindings from the kernel, so that both keep working on the same data.
    const { source, entry, params, workgroups, dispatches } = wholeSpec(this.#kernel);
    this.#setValue(
      ['reference'],
      JSON.parse(JSON.stringify({ source, entry, params, workgroups, dispatches })),
    );
    this.#show();
  }

  #removeReference(): void {
    const reference = specIn(this.#kernel.spec)?.reference;
    const set = (value: unknown) => (this.#setValue(['reference'], value), this.#show());
    set(undefined);
    const { id } = this.#library;
    const undo = () => {
      if (id === this.#library.id) set(reference);
      this.host.clearMessages();
    };
    this.host.say('info', 'The reference is removed.', button('Undo', undo));
  }

  async #chooseEntry(entry: string): Promise<void> {
    await this.#draft();
    const { kernel, id } = this.#library;
    const drafted = await redrafted(kernel, entry).catch(() => kernel);
    if (this.#kernel === kernel) this.#save(drafted);
    // The choice stands even if the shader cannot be drafted as it is now.
    if (id === undefined || this.#library.id === id) this.#setValue(['entry'], entry);
    this.#show();
  }

  /** Brings the spec into line with the shader. Resolves to false if the user must first say which kernel the shader is. */
  #draft(answer?: ShaderRelation): Promise<boolean> {
    // Drafting fails while the JSON is broken, and a run then says so.
    const drafting = this.#drafting.then(() => this.#draftNow(answer)).catch(() => true);
    this.#drafting = drafting;
    return drafting;
  }

  async #draftNow(answer?: ShaderRelation): Promise<boolean> {
    const kernel = this.#kernel;
    if (!needsDraft(kernel)) return true;
    const relation = answer ?? (await relationOf(kernel));
    const drafted = await (relation === 'new' ? newKernel(kernel.source) : redrafted(kernel));
    if (this.#kernel !== kernel) return this.#draftNow();
    if (relation === 'unsure') {
      this.#askWhichKernel(nameOf(kernel));
      return false;
    }
    if (answer) this.host.clearMessages();
    if (relation === 'new') this.#startNewKernel(kernel, drafted);
    else this.#save(drafted);
    this.#show();
    return true;
  }

  #askWhichKernel(name: string): void {
    this.host.say(
      'warning',
      `Is this shader a new version of ${name}?`,
      'If so, it keeps that kernel’s name, sizes, costs and checks. If not, it gets a spec of its own. ',
      button('A new version', () => void this.#draft('same')),
      ' ',
      button('Another kernel', () => void this.#draft('new')),
    );
  }

  /** The shader in `overwritten` is another kernel, which `drafted` is. The kernel that it took the place of is put back. */
  #startNewKernel(overwritten: WorkbenchKernel, drafted: WorkbenchKernel): void {
    this.#save(beforeNewShader(overwritten));
    const earlierId = this.#library.id;
    this.#saved(this.#library.add(drafted));
    this.runner.kernelChanged();
    this.#shaders.main.mark(NO_MARKS);
    const name = nameOf(overwritten);
    const takeEarlierSpec = () => {
      this.#save({ ...overwritten, source: this.#kernel.source });
      void this.#draft('same');
    };
    this.#repeatDraftNotice = () =>
      this.host.say(
        'info',
        needsDraft(drafted) ? 'This shader has no spec yet.' : 'A spec is drafted for this shader.',
        `${needsDraft(drafted) ? 'It must parse first' : 'Its sizes are guesses'}. It is a new kernel, and ${name} is still in your list. `,
        this.#bringBack(earlierId),
        ' ',
        button(`Use the spec of ${name}`, takeEarlierSpec),
      );
    this.#repeatDraftNotice();
  }

  async #run(method: KernelMethod): Promise<void> {
    this.#repeatDraftNotice = undefined;
    // The editor's shortcut comes here even while the buttons are off.
    if (!(await this.#draft()) || this.#profile.disabled) return;
    try {
      if (!specIn(this.#kernel.spec)) this.#jsonDetails.open = true;
      const spec = wholeSpec(this.#kernel);
      const given = parseSpec(this.#kernel.spec);
      this.#form.recheck(given);
      const [problem] = this.#form.problems(given);
      if (problem) throw new Error(problem.message);
      if (method === 'tune' && !spec.sweep)
        throw new Error('Give a param some values to try, such as 64, 128, 256.');
      if (this.#library.id === undefined) this.#save(this.#kernel);
      this.runner.start(method, spec);
      (this.#repeatDraftNotice as (() => void) | undefined)?.();
    } catch (thrown) {
      this.host.fail('The run could not start.', thrown);
    }
  }

  async #share(): Promise<void> {
    if (!(await this.#draft())) return;
    try {
      await shareLink(this.host, wholeSpec(this.#kernel));
    } catch (thrown) {
      this.host.fail('There is no link.', thrown);
    }
  }
}
