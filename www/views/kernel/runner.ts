// Starts the workbench's runs, and shows what came of each where it belongs: on a line, on a field or in a message.

import type { KernelSpec, Report } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Failure } from '../../gpu/call.js';
import type { Host } from '../../shell/view.js';
import { button, prose } from '../../widgets.js';
import type { FieldProblem } from './fields.js';
import { adviceMarksOf, errorMarksOf, sharesOf, type InShader } from './findings.js';
import type { FaultMark, RunPosition } from './marks.js';
import type { ShaderEditors } from './shaders.js';

export type KernelMethod = 'profileKernel' | 'tune';

export class Runner {
  /** Runs the last spec again, past the guard against slow launches. */
  #insist: (() => void) | undefined;
  /** The last run that began here. `createdAt` is its report's, once it has ended. */
  #last: { isOfOpenKernel: boolean; createdAt?: number } | undefined;

  /** `blame` shows a problem on its field of the spec. */
  constructor(
    readonly host: Host,
    readonly shaders: ShaderEditors,
    readonly blame: (problem: FieldProblem) => void,
  ) {}

  start(method: KernelMethod, spec: KernelSpec): void {
    for (const [, editor] of this.shaders.all()) editor.beginRun();
    this.#last = { isOfOpenKernel: true };
    // Insisting is for the work that was refused, and not for whatever is typed afterwards.
    this.#insist = () => this.host.measure({ method, args: [spec, { force: true }] });
    this.host.measure({ method, args: [spec, {}] });
  }

  /** Says that another kernel was opened, to which the last run's findings do not apply. */
  kernelChanged(): void {
    if (this.#last) this.#last.isOfOpenKernel = false;
  }

  /** Whether `report` is known to be of a kernel that is no longer open. Of a report from a file that is not known. */
  isOfAnotherKernel(report: Report): boolean {
    return this.#last?.createdAt === report.createdAt && !this.#last.isOfOpenKernel;
  }

  /** Selects a place of the shader that `report` is about, or says why it cannot. */
  goTo(report: Report, position: InShader<RunPosition>): void {
    if (this.#last?.createdAt === report.createdAt && this.#select(position)) return;
    this.host.say(
      'info',
      'That line is not in the editor as it was run.',
      'Profile the kernel again to find it.',
    );
  }

  ended(report: Report | undefined, failure: Failure | undefined): void {
    if (!this.#last) return;
    this.#last.createdAt = report?.createdAt;
    this.#offerToInsist(report, failure);
    if (!this.#last.isOfOpenKernel) return;
    const errors = errorMarksOf(failure);
    const [faults, shares] = [[...errors, ...adviceMarksOf(report)], sharesOf(report)];
    for (const [field, editor] of this.shaders.all()) {
      const isHere = (mark: { field: string }) => mark.field === field;
      editor.mark({ faults: faults.filter(isHere), shares: shares.filter(isHere) });
    }
    if (failure?.diagnostics?.length) this.#listCompileErrors(errors);
    else if (failure?.field && !this.shaders.at(failure.field))
      this.blame({ field: failure.field, message: failure.message });
  }

  #select({ field, ...position }: InShader<RunPosition>): boolean {
    return this.shaders.at(field)?.goTo(position) ?? false;
  }

  #offerToInsist(report: Report | undefined, failure: Failure | undefined): void {
    const refusal = [failure, ...(report?.skipped ?? [])].find((each) => each?.code === 'too-slow');
    if (!refusal || !this.#insist) return;
    const warning = 'Running it may freeze the display, or make the system reset the GPU.';
    this.host.say(
      'warning',
      'This work was refused as too slow.',
      ...prose(`${refusal.message} ${warning} `),
      button('Run it anyway', this.#insist),
    );
  }

  #listCompileErrors(errors: InShader<FaultMark>[]): void {
    const item = (error: InShader<FaultMark>) => {
      const place = button(
        `Line ${error.line}:${error.column}`,
        () => (place.disabled = !this.#select(error)),
        'quiet',
      );
      return h('li', {}, error.line > 0 && place, ' ', h('code', {}, error.message));
    };
    const title = this.shaders.titleAt(errors[0]?.field ?? '');
    this.host.say(
      'error',
      `The ${title.toLowerCase()} does not compile.`,
      h('ul', { className: 'diagnostics' }, ...errors.map(item)),
    );
  }
}
