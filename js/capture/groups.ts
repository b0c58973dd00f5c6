// Follows bind groups, and describes what each one binds in the terms of a kernel spec.

import { holdsSettings } from './resources.js';
import type { CapturedBinding } from '../generated/types.js';
import { amended } from './hooks.js';
import type { GroupFacts, Session } from './session.js';
import { sidesAt } from './texture-size.js';

type BindingShape = Pick<CapturedBinding, 'size' | 'format' | 'filter'>;

function viewShape(texture: GPUTexture, view: GPUTextureViewDescriptor = {}): BindingShape {
  const [width, height, depth] = sidesAt(texture, view.baseMipLevel ?? 0);
  const layers = view.arrayLayerCount ?? Math.max(depth - (view.baseArrayLayer ?? 0), 1);
  const dimension =
    view.dimension ?? (texture.dimension === '2d' && depth > 1 ? '2d-array' : texture.dimension);
  const size = [width, height, dimension === '3d' ? depth : layers >>> 0];
  const rank = dimension === '1d' ? 1 : dimension === '2d' ? 2 : 3;
  return { size: size.slice(0, rank), format: view.format ?? texture.format };
}

/**
 * Turns `entries` into an array for both the browser and the recorder, as an iterable might be readable only
 * once.
 */
function listEntries<T extends { entries: unknown[] }>(args: [T]): void {
  if (!Array.isArray(args[0].entries)) args[0] = amended(args[0], { entries: [...args[0].entries] } as never);
}

export function watchGroups({ hooks, devices, buffers, groups }: Session): void {
  const shapes = new WeakMap<object, BindingShape>();
  /** The bindings that take dynamic offsets, in the order of those offsets. */
  const dynamics = new WeakMap<GPUBindGroupLayout, number[]>();

  hooks.watch(GPUTexture, 'createView', {
    after: (texture, [descriptor], view) =>
      void shapes.set(view, viewShape(texture, descriptor ?? undefined)),
  });
  hooks.watch(GPUDevice, 'createSampler', {
    after: (_, [descriptor], sampler) =>
      void shapes.set(sampler, { filter: descriptor?.magFilter ?? 'nearest' }),
  });
  hooks.watch(GPUDevice, 'createBindGroupLayout', {
    before: (_, args) => listEntries(args),
    after(_, [{ entries }], layout) {
      const dynamic = entries.filter(({ buffer }) => buffer?.hasDynamicOffset).map(({ binding }) => binding);
      dynamics.set(
        layout,
        dynamic.sort((a, b) => a - b),
      );
    },
  });
  hooks.watch(GPUDevice, 'createBindGroup', {
    before: (_, args) => listEntries(args),
    after(device, [{ layout, entries }], group) {
      if (!devices.has(device)) return;
      const described: GroupFacts = { entries: [], sizes: '', uniforms: [] };
      for (const { binding: given, resource } of entries) {
        const binding = given >>> 0;
        const {
          buffer,
          offset = 0,
          size,
        } = 'buffer' in resource ? resource : ({ buffer: resource } as GPUBufferBinding);
        const facts = buffers.get(buffer);
        if (facts) {
          const bytes = Math.floor(Math.max(Math.min(size ?? Infinity, facts.bytes - offset), 0));
          const place = dynamics.get(layout)?.indexOf(binding) ?? -1;
          const bound = { buffer, facts, offset: Number(offset), dynamic: place < 0 ? undefined : place };
          described.entries.push({ record: { binding, bytes }, bound });
          described.sizes += `${binding}:${bytes},`;
          if (holdsSettings(facts)) described.uniforms.push(facts);
        } else {
          const shape = resource instanceof GPUTexture ? viewShape(resource) : shapes.get(resource);
          described.entries.push({ record: { binding, ...shape } });
          described.sizes += `${binding}:${shape?.size}${shape?.format ?? shape?.filter},`;
        }
      }
      groups.set(group, described);
    },
  });
}
