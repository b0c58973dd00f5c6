// Follows bind group layouts, to know which bindings take dynamic offsets.

import { amended, type Hooks } from './hooks.js';

/** The binding numbers that take dynamic offsets, in the order of those offsets. */
type DynamicBindings = number[];

/** Turns a member into an array for the browser and the recorder, as an iterable might be readable only once. */
export function listMember<T extends object>(args: [T], member: keyof T): void {
  const given = args[0][member] as Iterable<unknown>;
  if (!Array.isArray(given)) args[0] = amended(args[0], { [member]: [...given] } as never);
}

/** Returns the dynamic bindings of each layout, whether the app made it or asked a pipeline for it. */
export function watchLayouts(hooks: Hooks): WeakMap<GPUBindGroupLayout, DynamicBindings> {
  const ofGroup = new WeakMap<GPUBindGroupLayout, DynamicBindings>();
  /** This has pipeline layouts and pipelines. An automatic layout has no dynamic bindings, and is not here. */
  const byGroup = new WeakMap<object, DynamicBindings[]>();
  const groupsOf = ({ layout }: GPUPipelineDescriptorBase) => byGroup.get(Object(layout) as object);

  hooks.watch(GPUDevice, 'createBindGroupLayout', {
    before: (_, args) => listMember(args, 'entries'),
    after(_, [{ entries }], layout) {
      const dynamic = entries.filter(({ buffer }) => buffer?.hasDynamicOffset);
      ofGroup.set(
        layout,
        dynamic.map(({ binding }) => binding >>> 0).sort((a, b) => a - b),
      );
    },
  });
  hooks.watch(GPUDevice, 'createPipelineLayout', {
    before: (_, args) => listMember(args, 'bindGroupLayouts'),
    after(_, [{ bindGroupLayouts }], layout) {
      const groups = bindGroupLayouts.map((each) => (each && ofGroup.get(each)) ?? []);
      if (groups.some((dynamic) => dynamic.length > 0)) byGroup.set(layout, groups);
    },
  });
  for (const name of ['createComputePipeline', 'createRenderPipeline'] as const) {
    hooks.watch(GPUDevice, name, {
      after(_, [descriptor], pipeline) {
        const groups = groupsOf(descriptor);
        if (groups) byGroup.set(pipeline, groups);
      },
    });
    hooks.watch(GPUDevice, `${name}Async`, {
      after(_, [descriptor], coming) {
        const groups = groupsOf(descriptor);
        return (
          groups && (coming.then((pipeline) => (byGroup.set(pipeline, groups), pipeline)) as typeof coming)
        );
      },
    });
  }
  // Each call gives a new object, which is not the one that the app made.
  for (const type of [globalThis.GPUComputePipeline, globalThis.GPURenderPipeline]) {
    hooks.watch<GPUPipelineBase, 'getBindGroupLayout', void>(type, 'getBindGroupLayout', {
      after: (pipeline, [index], layout) => void ofGroup.set(layout, byGroup.get(pipeline)?.[index] ?? []),
    });
  }
  return ofGroup;
}
