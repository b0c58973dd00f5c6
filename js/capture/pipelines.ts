// Follows shaders and pipelines, to record their sources and how long they take to create.

import type { PipelineFacts } from './catalog.js';
import { labelOf } from './limits.js';
import type { Session } from './session.js';

export function watchPipelines(session: Session): void {
  const { hooks, devices, timeline, catalog, pipelines, renderShaders, problems } = session;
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
   * Estimates how long a pipeline takes to compile. A browser returns the pipeline at once and compiles it
   * elsewhere, and an empty error scope resolves when that is done. The result cannot arrive while the app's
   * thread is busy, so only the time after the thread becomes free is counted.
   */
  function followCompile(device: GPUDevice, label: unknown): void {
    let end: (() => void) | undefined;
    const timer = setTimeout(() => (end = hooks.attempt(() => timeline.begin('compile', label))));
    const done = () => (end ? end() : clearTimeout(timer));
    device.pushErrorScope('validation');
    device.popErrorScope().then(done, done);
  }

  const shaderLabelOf = ({ vertex, fragment }: GPURenderPipelineDescriptor) =>
    labelOf(fragment?.module.label || vertex.module.label);

  /** An asynchronous creation fails by rejecting, and raises no error on the device. */
  function noteFailure(error: GPUPipelineError): never {
    hooks.attempt(() => problems.addGpuError(error));
    throw error;
  }

  hooks.watchLabel(globalThis.GPUComputePipeline, (pipeline) => {
    const facts = pipelines.get(pipeline);
    if (facts) catalog.relabel(facts, labelOf(pipeline.label));
  });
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
        else renderShaders.set(pipeline as GPURenderPipeline, shaderLabelOf(descriptor));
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
      }, noteFailure);
    },
  });
  hooks.watch(GPUDevice, 'createRenderPipelineAsync', {
    before,
    after(device, [descriptor], coming, startMs) {
      if (!devices.has(device)) return;
      const [{ label }, shaderLabel] = [descriptor, shaderLabelOf(descriptor)];
      timeline.call('pipeline', label, startMs);
      return coming.finally(timeline.begin('compile', label)).then((pipeline) => {
        renderShaders.set(pipeline, shaderLabel);
        return pipeline;
      }, noteFailure);
    },
  });
}
