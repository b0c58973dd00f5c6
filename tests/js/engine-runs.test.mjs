// `profileModel` with engines that are made up here, so that what they do is known.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import Ajv from 'ajv';
import { readReport } from 'ridgepoint';
import { BLANK } from '../../build/drive.mjs';
import { TINY, gguf, llama } from './gguf.mjs';
import { launch, serve } from './harness.mjs';

const [browser, { url, close }] = await Promise.all([launch(), serve('dist')]);
after(() => browser.close().finally(close));
const page = await browser.newPage();
const { header, fileBytes } = gguf(...llama({ ...TINY, layers: 1 }, 'Q8_0'));

// One profiler serves every test, and `only` leaves out all but one of its own cases.
before(async () => {
  await page.goto(url + BLANK);
  await page.evaluate(
    async (bytes) => {
      const profiler = await (await import('./index.js')).createProfiler();
      globalThis.tiny = new File([Uint8Array.from(bytes)], 'tiny.gguf');
      globalThis.profile = (load, options, input = globalThis.tiny) =>
        profiler.profileModel(input, {
          only: 'launch/dispatch',
          context: 64,
          engine: { name: 'Steam', load },
          ...options,
        });
      globalThis.generate = async (_, newTokens, onToken) => {
        for (let made = 0; made < newTokens; made++)
          await new Promise((resolve) => setTimeout(resolve, 2)).then(onToken);
      };
      /** Holds 3 MiB at most, and returns a function that dispatches a kernel. Its text also runs in a worker. */
      globalThis.useGpu = async () => {
        const device = await (await navigator.gpu.requestAdapter()).requestDevice();
        const buffer = (mebibytes) =>
          device.createBuffer({ size: mebibytes * 2 ** 20, usage: GPUBufferUsage.STORAGE });
        buffer(2).destroy();
        [1, 2].forEach(buffer);
        const module = device.createShaderModule({ code: '@compute @workgroup_size(1) fn main() {}' });
        const pipeline = device.createComputePipeline({ layout: 'auto', compute: { module } });
        return (workgroups) => {
          const encoder = device.createCommandEncoder();
          const pass = encoder.beginComputePass();
          pass.setPipeline(pipeline);
          pass.dispatchWorkgroups(workgroups);
          pass.end();
          device.queue.submit([encoder.finish()]);
          return device.queue.onSubmittedWorkDone();
        };
      };
    },
    [...header],
  );
});

/* global profile, generate, useGpu, tiny */
const inPage = async (work, ...args) =>
  JSON.parse(await page.evaluate(`(${work})(...${JSON.stringify(args)}).then(JSON.stringify)`));
const engineOf = (report) => report.analysis.models[0].engine;
const codesOf = (report) =>
  report.warnings.map(({ code }) => code).filter((code) => code.startsWith('engine-'));

test('an engine gets the whole stand-in, is timed, and confirms a least speed', async () => {
  const { report, seen, steps } = await inPage(async () => {
    const [seen, steps] = [{ disposed: 0, longest: 0 }, []];
    const hooks = () => [
      GPUDevice.prototype.createBuffer,
      GPUQueue.prototype.submit,
      Worker,
      URL.createObjectURL,
    ];
    const original = hooks();
    const load = async ([file], { context, kvType }) => {
      Object.assign(seen, { size: file.size, context, kvType });
      const counted = (prompt, tokens, onToken) => {
        seen.longest = Math.max(seen.longest, prompt + tokens);
        return generate(prompt, tokens, onToken);
      };
      return { generate: counted, dispose: () => seen.disposed++ };
    };
    const onProgress = ({ done, total }) => steps.push([done, total]);
    const report = await profile(load, { minTokensPerSec: 0.01, onProgress });
    return { report, steps, seen: { ...seen, restored: hooks().every((each, at) => each === original[at]) } };
  });
  assert.ok(seen.longest <= 64);
  const expected = { size: fileBytes, context: 64, kvType: 'F16', disposed: 1, restored: true };
  assert.deepEqual(seen, { ...expected, longest: seen.longest });
  const { decodeTokensPerSec, decodeInterval, prefillTokensPerSec, loadMs, firstTokenMs, ...rest } =
    engineOf(report);
  assert.ok(decodeInterval[0] <= decodeTokensPerSec && decodeTokensPerSec <= decodeInterval[1]);
  assert.ok(prefillTokensPerSec > 0 && loadMs >= 0 && firstTokenMs > 0);
  assert.deepEqual(
    [rest.name, rest.onGpu, rest.gpuBytes, codesOf(report)],
    ['Steam', false, 0, ['engine-on-cpu']],
  );
  assert.deepEqual([report.complete, report.analysis.modelChoice.speedConfirmed], [true, true]);
  assert.equal(
    steps.findIndex(([done, total]) => done === total),
    steps.length - 1,
  );
  const schema = JSON.parse(readFileSync('schema/report.schema.json', 'utf8'));
  assert.ok(new Ajv({ strict: false, validateFormats: false }).validate(schema, report));
  assert.deepEqual(await readReport(JSON.stringify(report)), report);
});

test('its use of the GPU is seen on its thread and in its worker, and otherwise is not known', async () => {
  const [own, inWorker, unseen] = await inPage(async () => {
    const dispatching = (dispatch, dispose) => ({
      generate: (...request) => dispatch(1).then(() => generate(...request)),
      dispose,
    });
    const startWorker = (addressOf) => async () => {
      const script = `const ready = (${useGpu})(); onmessage = async () => postMessage(await (await ready)(1));`;
      const address = addressOf(script);
      const worker = new Worker(address);
      URL.revokeObjectURL(address);
      const ask = () => new Promise((resolve) => ((worker.onmessage = resolve), worker.postMessage(0)));
      return dispatching(ask, () => worker.terminate());
    };
    const early = URL.createObjectURL(new Blob(['onmessage = () => postMessage(0);']));
    return [
      await profile(async () => dispatching(await useGpu(), () => {})),
      await profile(startWorker((script) => URL.createObjectURL(new Blob([script])))),
      await profile(startWorker(() => early)),
    ];
  });
  for (const report of [own, inWorker])
    assert.deepEqual(
      [engineOf(report).onGpu, engineOf(report).gpuBytes, codesOf(report)],
      [true, 3 * 2 ** 20, []],
    );
  assert.deepEqual(
    [engineOf(unseen).onGpu, engineOf(unseen).gpuBytes, codesOf(unseen)],
    [null, null, ['engine-unseen']],
  );
});

test('an engine that fails, hangs or runs out of memory gives a named result, and is disposed of', async () => {
  const outcomes = await inPage(async () => {
    const never = () => new Promise(() => {});
    const generators = {
      throws: () => Promise.reject('Bad token'),
      hangs: never,
      silent: async () => {},
      memory: async () => new ArrayBuffer(2 ** 44),
      // The GPU refuses this dispatch, and the tokens come as if it had run.
      refused: async (...request) => (await useGpu())(70_000).then(() => generate(...request)),
    };
    const outcomes = {};
    for (const [name, generate] of Object.entries(generators)) {
      let disposed = 0;
      const dispose = () => Promise.reject(new Error(`Disposing failed too: ${disposed++}`));
      const report = await profile(async () => ({ generate, dispose }), {
        engineTimeoutMs: name === 'hangs' ? 50 : 60_000,
      });
      const { failure, decodeTokensPerSec } = report.analysis.models[0].engine;
      outcomes[name] = [failure.code, disposed, decodeTokensPerSec, failure.message];
    }
    let finish, aborted;
    const slow = (_, { signal }) => ((aborted = signal), new Promise((resolve) => (finish = resolve)));
    const { failure } = (await profile(slow, { engineTimeoutMs: 50 })).analysis.models[0].engine;
    await new Promise((dispose) => finish({ dispose }));
    return { ...outcomes, late: [failure.code, Number(aborted.aborted), null, failure.message] };
  });
  const codes = ['failed', 'timed-out', 'failed', 'out-of-memory', 'gpu-error', 'timed-out'];
  assert.deepEqual(
    Object.values(outcomes).map((outcome) => outcome.slice(0, 3)),
    codes.map((code) => [code, 1, null]),
  );
  assert.equal(outcomes.throws[3], 'While answering a prompt of 32 tokens: Bad token.');
  assert.equal(outcomes.late[3], 'While loading: It did not finish in 0.05 s.');
});

test('one failure spares the other models, and a model over the budget is not tried', async () => {
  const large = [...gguf(...llama({ ...TINY, vocabulary: 2 ** 22 }, 'Q8_0')).header];
  const { analysis } = await inPage(async (large) => {
    const load = async ([{ name }]) => (name === 'tiny.gguf' ? { generate, dispose() {} } : undefined);
    const input = [new File([tiny], 'broken.gguf'), new File([Uint8Array.from(large)], 'large.gguf'), tiny];
    return profile(load, { memoryBudget: 2 ** 30 }, input);
  }, large);
  const outcomes = analysis.models.map(({ engine }) => engine && (engine.failure?.code ?? 'ran'));
  assert.deepEqual([outcomes, analysis.modelChoice.model], [['failed', null, 'ran'], 2]);
});

test('cancelling disposes of the engine, and bad options are refused', async () => {
  const { cancelled, disposed, refusals } = await inPage(async () => {
    const [stop, seen] = [new AbortController(), { disposed: 0 }];
    const load = async () => ({
      generate: () => new Promise(() => stop.abort()),
      dispose: () => seen.disposed++,
    });
    const { code, report } = await profile(load, { signal: stop.signal }).catch((error) => error);
    const refusals = [];
    for (const [options, input] of [[{ engine: 'wllama' }], [{ engineTimeoutMs: -1 }], [{}, report]])
      refusals.push(await profile(load, options, input).catch((error) => `${error.code}: ${error.message}`));
    return { ...seen, refusals, cancelled: [code, report.complete] };
  });
  assert.deepEqual([cancelled, disposed], [['cancelled', false], 1]);
  const causes = [/name and a load function/, /from 1 ms to an hour/, /A report does not hold/];
  refusals.forEach((text, index) => assert.match(text, new RegExp(`^bad-input: .*${causes[index].source}`)));
});
