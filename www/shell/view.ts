// What a view gives the shell, and what it gets back.

import type { Report } from 'ridgepoint';
import type { Child } from '../dom.js';
import type { Failure, ProfilerCall } from '../gpu/call.js';
import type { Layout, Shown } from '../report/pane.js';
import type { Tone } from '../widgets.js';

export interface View {
  /** Its place in the address, and the `kind` of the reports that it makes. */
  id: string;
  /** Another `kind` that it makes. */
  alsoMakes?: string;
  /** The name on its tab. */
  title: string;
  heading: string;
  lede: string;
  /** The name of its page in the manual. */
  manual: string;
  /** Whether the example, which is a device's report, is of no use to it. */
  withoutExample?: boolean;
  /** Whether it also has something to show of a report of another kind. */
  alsoShows?(report: Report): boolean;
  /** Whether a dropped file is one for its `openFiles`, and not a report. */
  takesFile?(file: File): boolean;
  mount(host: Host): Mounted;
}

export interface Host {
  /** Runs a job, with progress and cancellation, and shows what comes of it. */
  measure(job: ProfilerCall): void;
  /** A submit button that is off during a run, and where there is no WebGPU. */
  measureButton(label: string): HTMLButtonElement;
  /** Shows an error under the controls. */
  fail(title: string, thrown: unknown): void;
  /** Shows a message under the controls, in place of the last. */
  say(tone: Tone, title: string, ...body: Child[]): void;
  clearMessages(): void;
  /** Shows a report that needed no run. */
  show(shown: Shown): void;
  /** Shows a report from before a reload, unless another has come since. */
  restore(shown: Shown): void;
  /** Draws the report again, for when `revise` or `layout` would now answer differently. */
  redraw(): void;
}

export interface Mounted {
  controls: HTMLElement;
  layout: Layout;
  /** The report to draw and save in place of the one given. */
  revise?(shown: Shown): Promise<Report>;
  /** Called with all the dropped files, if the view takes any of them. */
  openFiles?(files: File[]): void;
  /** Called each time the address comes to this view, with the whole fragment. */
  entered?(hash: string): void;
  /** Called when a run that it began has ended, before its report is drawn and after any failure is shown. */
  ended?(report: Report | undefined, failure: Failure | undefined): void;
}
