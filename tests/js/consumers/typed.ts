// Compiled against the installed package's declarations, and never run.
import { check, compare, createProfiler, inspectModel, quantize, readReport } from 'ridgepoint';
import type { BindingSpec, DispatchSpec, KernelSpec, Report, RidgepointError } from 'ridgepoint';
import { exportDispatch, startCapture } from 'ridgepoint/capture';
import { transformersEngine } from 'ridgepoint/engines';

const profiler = await createProfiler();
const report: Report = await profiler.profileDevice({
  preset: 'quick',
  signal: AbortSignal.timeout(60_000),
  onProgress: ({ done, total }) => console.log(done / total),
});
export const roof: number | undefined = report.analysis.roofline?.peakComputeGflops;
export const times: number[] = report.analysis.quant.map(({ wallTimeUs }) => wallTimeUs);
export const bytes: Uint8Array = await quantize('Q4_K', new Float32Array(256));
export const ids: string[] = (await compare(report, await readReport('{}'))).results.map(({ id }) => id);
export const passed: boolean = (await check(report, { bounds: [{ id: '*', maxTimeNs: 1 }] })).passed;
export const inspected: Report = await inspectModel(new Blob([]), { context: 4096 });
export const byEngine: Report = await profiler.profileModel('model.onnx', { engine: transformersEngine({}) });
export const lost = ({ code }: RidgepointError) => code === 'device-lost';

const spec: KernelSpec = await exportDispatch(await startCapture({ detailed: true }).stop(), 0);
await profiler.tune({ ...spec, sweep: { WG: [64, 256] } });

const grid = ['ceil(N / 64)', 1] as const;
const stage: DispatchSpec = { entry: 'main', params: { N: 4, FAST: true, M: 'N' }, workgroups: grid };
const words: readonly number[] = [1, 2];
const bindings: Record<string, BindingSpec> = {
  x: { init: new Float32Array(4), expected: [{ at: [1, 2] as const, on: true }], size: grid },
  y: { words, kind: String('read'), value: { rest: new Uint32Array(1) } },
};
export const whole: KernelSpec = {
  ...stage,
  dispatches: [stage] as const,
  bindings,
  reference: 'plain.json',
};
export const asStage: DispatchSpec = whole;
export const sides: readonly (number | string)[] | undefined = whole.workgroups;
export const entry: string | undefined = whole.entry;
export const nested: KernelSpec | string | undefined = whole.reference;

// Each of these would compile if a type had decayed to `any`.
// @ts-expect-error There is no such preset.
await profiler.profileDevice({ preset: 'slow' });
// @ts-expect-error A spec has no such key.
export const misspelt: KernelSpec = { workgroup: [1] };
// @ts-expect-error A report may have no roofline.
console.log(report.analysis.roofline.peakComputeGflops);
// @ts-expect-error There is no such code.
export const odd = ({ code }: RidgepointError) => code === 'odd';
// @ts-expect-error A capture ends in a report.
export const text: string = await startCapture().stop();
