// Every suite at a small size, and what is wrong with its reports on a mocked device.
/* global faults */
import { readFileSync } from 'node:fs';
import { TINY, gguf, llama } from './gguf.mjs';

function saxpy() {
  const read = (name) => readFileSync(`examples/kernels/${name}`, 'utf8');
  const { params, ...spec } = JSON.parse(read('saxpy.json'));
  const sizes = { params: { ...params, N: 4096, WG: 64 }, sweep: { WG: [64, 128] } };
  return { ...spec, ...sizes, source: read('saxpy.wgsl'), reference: undefined };
}

/** Runs in the page. */
async function suites(deviceOptions, spec, header, fileBytes) {
  const [{ createProfiler }, { startCapture }] = await Promise.all(
    ['index', 'capture'].map((name) => import(`/dist/${name}.js`)),
  );
  const profiler = await createProfiler();
  const file = new File([Uint8Array.from(header), new Uint8Array(fileBytes - header.length)], 'tiny.gguf');
  const calls = {
    device: () => profiler.profileDevice(deviceOptions),
    quant: () => profiler.profileQuant({ formats: ['Q4_K'], dimensions: [64, 1, 512], only: 'Q4_K' }),
    kernel: () => profiler.profileKernel(spec),
    tune: () => profiler.tune(spec),
    model: () => profiler.profileModel(file, { context: 1 }),
  };
  const runs = {};
  for (const [name, call] of Object.entries(calls)) {
    faults.counted.peakBytes = 0;
    runs[name] = { report: await call(), ...faults.counted };
  }
  profiler.dispose();

  // The app has more dispatches in one pass than an encoder may have passes.
  const capture = startCapture({ detailed: true });
  const adapter = await navigator.gpu.requestAdapter({ featureLevel: 'compatibility' });
  const device = await adapter.requestDevice();
  const module = device.createShaderModule({ code: '@compute @workgroup_size(1) fn main() {}' });
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(device.createComputePipeline({ layout: 'auto', compute: { module } }));
  for (let launch = 0; launch < 600; launch++) pass.dispatchWorkgroups(1);
  pass.end();
  device.queue.submit([encoder.finish()]);
  await device.queue.onSubmittedWorkDone();
  return JSON.stringify({ runs, captured: { report: await capture.stop(), ...faults.counted } });
}

/** `page` must be at the root of the repository, and mocked. */
export async function runSuites(page, deviceOptions) {
  const { header, fileBytes } = gguf(...llama({ ...TINY, layers: 1, hidden: 256, vocabulary: 256 }, 'Q8_0'));
  return JSON.parse(await page.evaluate(suites, deviceOptions, saxpy(), [...header], fileBytes));
}

/** Sentences on all that is wrong with what `runSuites` gave. */
export function faultsOn(device, { runs, captured }) {
  const found = [];
  const expect = (holds, sentence) => holds || found.push(`${sentence}.`);
  for (const [name, { report, peakBytes, passesInEncoder }] of Object.entries(runs)) {
    const codes = report.warnings.map(({ code }) => code);
    expect(
      report.memoryBudgetBytes === device.budgetBytes,
      `${name} had a budget of ${report.memoryBudgetBytes}`,
    );
    expect(peakBytes <= device.budgetBytes, `${name} held ${peakBytes} bytes`);
    expect(
      Math.abs(peakBytes - report.peakGpuBytes) < 2 ** 20,
      `${name} held ${peakBytes} bytes, and says ${report.peakGpuBytes}`,
    );
    expect(passesInEncoder <= 512, `${name} put ${passesInEncoder} passes in an encoder`);
    expect(report.clock.source === 'timestamp', `${name} fell back: ${report.clock.fallbackReason}`);
    expect(
      (report.clock.stepNs === 65_536) === Boolean(device.roundsStamps),
      `${name} saw steps of ${report.clock.stepNs} ns`,
    );
    for (const code of ['wrong-output', 'wrong-setting', 'rejected-samples'])
      expect(!codes.includes(code), `${name} warned of ${code}`);
    expect(
      codes.includes('flushed-subnormals') === Boolean(device.flushesSubnormals),
      `${name} misjudged subnormals`,
    );
    expect(
      codes.includes('scattered-subgroups') === Boolean(device.scattersSubgroups),
      `${name} misjudged subgroups`,
    );
    // A poll hides the time of a small transfer, and the report names that as it does a missing feature.
    const named = ['unsupported', ...(device.pollMs ? ['untimeable'] : [])];
    for (const { id, code, message } of report.skipped)
      expect(named.includes(code), `${name} skipped ${id}: ${message}`);
  }
  const [profile, quant, kernel, tune, model] = Object.values(runs).map(({ report }) => report.analysis);
  expect(profile.roofline?.peakComputeGflops > 0, 'There is no roofline');
  expect(
    quant.quant.some(({ format }) => format === 'Q4_K'),
    'Q4_K has no speed',
  );
  expect(kernel.verdicts.length === 1, 'The kernel has no verdict');
  expect(
    kernel.cases.some(({ id, time }) => id === 'control/core-clock' && time?.medianNs > 0),
    "The cores' clock was not timed beside the kernel",
  );
  expect(tune.tuning?.winner, 'The sweep has no winner');
  expect(model.models[0].decodeTokensPerSec?.portable > 0, 'The model has no speed');
  const { dispatchCount, gpuTime, problems } = captured.report.analysis.capture;
  expect(
    dispatchCount === 600 && problems.length === 0,
    `The capture has ${dispatchCount} dispatches and ${problems.length} problems`,
  );
  expect(
    gpuTime?.launches === 600 && gpuTime.atMostNs - gpuTime.uncertaintyNs < captured.report.durationMs * 1e6,
    'The capture has no sound GPU time',
  );
  expect(
    captured.passesInEncoder <= 512,
    `The recorder put ${captured.passesInEncoder} passes in an encoder`,
  );
  return found;
}
