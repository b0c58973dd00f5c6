// Shaders and pipelines: what they are made of, and how long they take to make.

import type { PipelineFacts } from './catalog.js';
import { labelOf } from './limits.js';
import type { Session } from './session.js';

export function watchPipelines({ hooks, devices, timeline, pipelines }: Session): void {
  const sources = new WeakMap<GPUShaderModule, string>();
  const before = timeline.now;

  const factsOf = ({ label, compute }: GPUComputePipelineDescriptor): PipelineFacts => ({
    label: labelOf(label),
    shaderLabel: labelOf(compute.module.label),
    code: sources.get(compute.module),
    entry: compute.entryPoint === undefined ? undefined : labelOf(compute.entryPoint),
    constants: Object.fromEntries(
      Object.entries(compute.constants ?? {}).map(([name, value]) => [labelOf(name), Number(value)]),
    ),
  });

  /**
   * A browser returns a pipeline at once and compiles it elsewhere. An empty error scope settles when it has.
   * That news waits for the app's thread, so only the time after the thread comes free is counted.
   */
  function followCompile(device: GPUDevice, label: unknown): void {
    let end: (() => void) | undefined;
    const timer = setTimeout(() => (end = hooks.attempt(() => timeline.begin('compile', label))));
    const done = () => (end ? end() : clearTimeout(timer));
    device.pushErrorScope('validation');
    device.popErrorScope().then(done, done);
  }

  hooks.watch(GPUDevice, 'createShaderModule', {
    before,
    after(device, [{ label, code }], module, startMs) {
      if (!devices.has(device)) return;
      timeline.call('shader', label, startMs);
      sources.set(module, String(code).toWellFormed());
    },
  });
  for (const name of ['createComputePipeline', 'createRenderPipeline'] as const) {
    hooks.watch(GPUDevice, name, {
      before,
      after(device, [descriptor], pipeline, startMs) {
        if (!devices.has(device)) return;
        timeline.call('pipeline', descriptor.label, startMs);
        if ('compute' in descriptor) pipelines.set(pipeline as GPUComputePipeline, factsOf(descriptor));
        followCompile(device, descriptor.label);
      },
    });
  }
  hooks.watch(GPUDevice, 'createComputePipelineAsync', {
    before,
    after(device, [descriptor], coming, startMs) {
      if (!devices.has(device)) return;
      timeline.call('pipeline', descriptor.label, startMs);
      // The app may change its descriptor before the pipeline is ready.
      const facts = factsOf(descriptor);
      return coming.finally(timeline.begin('compile', descriptor.label)).then((pipeline) => {
        pipelines.set(pipeline, facts);
        return pipeline;
      });
    },
  });
  hooks.watch(GPUDevice, 'createRenderPipelineAsync', {
    before,
    after(device, [{ label }], coming, startMs) {
      if (!devices.has(device)) return;
      timeline.call('pipeline', label, startMs);
      return coming.finally(timeline.begin('compile', label));
    },
  });
}
