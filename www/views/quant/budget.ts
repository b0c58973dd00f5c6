import { readReport, type Report } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Shown } from '../../report/pane.js';
import { recall, remember } from '../../storage.js';
import { field } from '../../widgets.js';

/** The slider moves in powers of ten of a percent: from 0.01%, below F16's error, to 100%. */
const SLIDER = { min: '-2', max: '2', step: '0.05' };

const KEY = 'ridgepoint/error-budget';

/** The error budget. Changing it analyses the same samples again, with no new run. */
export class Budget {
  readonly #percent = h('input', { type: 'number', name: 'budget', min: '0', max: '100', step: 'any' });
  readonly #slider = h('input', { type: 'range', ...SLIDER, ariaLabel: 'Error budget, as a slider' });
  readonly #problem = h('p', { className: 'hint problem', role: 'alert' });
  readonly element = h(
    'div',
    { className: 'budget' },
    field('Error of the product, %', this.#percent),
    this.#slider,
    this.#problem,
  );
  /** The share that is on show, which the next run takes too. It is undefined while that is the default. */
  chosen: number | undefined;
  #last: Report | undefined;

  constructor(changed: () => void) {
    const kept = recall(KEY);
    if (typeof kept === 'number' && kept >= 0 && kept <= 1) this.#adopt(kept);
    const choose = () => {
      const valid = this.#percent.value !== '' && this.#percent.validity.valid;
      this.#percent.ariaInvalid = String(!valid);
      this.#problem.textContent = valid ? '' : 'The budget is a percentage from 0 to 100.';
      if (!valid) return;
      this.chosen = this.#percent.valueAsNumber / 100;
      remember(KEY, this.chosen);
      this.#slider.ariaValueText = `${this.#percent.value}%`;
      changed();
    };
    this.#percent.oninput = () => {
      this.#moveSlider();
      choose();
    };
    this.#slider.oninput = () => {
      this.#percent.valueAsNumber = Number((10 ** this.#slider.valueAsNumber).toPrecision(2));
      choose();
    };
  }

  /** The report under the chosen budget. One that has just been opened brings its own, if it was given one. */
  async apply({ report, origin }: Shown): Promise<Report> {
    if (report !== this.#last && origin.kind === 'file' && typeof report.errorBudget === 'number')
      this.#adopt(report.errorBudget);
    this.#last = report;
    const own = report.analysis.recommendations[0]?.errorBudget;
    if (this.chosen === undefined && own !== undefined) this.#display(own);
    if (this.chosen === undefined || this.chosen === own) return report;
    return readReport(JSON.stringify({ ...report, errorBudget: this.chosen }));
  }

  #adopt(share: number): void {
    this.chosen = share;
    this.#display(share);
  }

  #display(share: number): void {
    // Without rounding, 0.07 would show as 7.000000000000001.
    this.#percent.value = String(Number((share * 100).toPrecision(12)));
    this.#percent.ariaInvalid = null;
    this.#problem.textContent = '';
    this.#slider.ariaValueText = `${this.#percent.value}%`;
    this.#moveSlider();
  }

  #moveSlider(): void {
    const power = Math.log10(this.#percent.valueAsNumber);
    this.#slider.value = Number.isFinite(power) ? String(power) : SLIDER.min;
  }
}
