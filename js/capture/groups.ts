// Follows bind groups, and describes what each one binds in the terms of a kernel spec.

import { holdsSettings } from './resources.js';
import type { CapturedBinding } from '../generated/types.js';
import { listMember, watchLayouts } from './layouts.js';
import type { GroupFacts, Session } from './session.js';
import { sidesAt } from './texture-size.js';

type BindingShape = Pick<CapturedBinding, 'size' | 'format' | 'levels' | 'filter'>;

function viewShape(texture: GPUTexture, view: GPUTextureViewDescriptor = {}): BindingShape {
  const [width, height, depth] = sidesAt(texture, view.baseMipLevel ?? 0);
  const layers = view.arrayLayerCount ?? Math.max(depth - (view.baseArrayLayer ?? 0), 1);
  const dimension =
    view.dimension ?? (texture.dimension === '2d' && depth > 1 ? '2d-array' : texture.dimension);
  const size = [width, height, dimension === '3d' ? depth : layers >>> 0];
  const rank = dimension === '1d' ? 1 : dimension === '2d' ? 2 : 3;
  const levels = (view.mipLevelCount ?? texture.mipLevelCount - (view.baseMipLevel ?? 0)) >>> 0;
  return { size: size.slice(0, rank), format: view.format ?? texture.format, ...(levels > 1 && { levels }) };
}

export function watchGroups({ hooks, devices, buffers, groups }: Session): void {
  const shapes = new WeakMap<object, BindingShape>();
  const dynamics = watchLayouts(hooks);

  hooks.watch(GPUTexture, 'createView', {
    after: (texture, [descriptor], view) =>
      void shapes.set(view, viewShape(texture, descriptor ?? undefined)),
  });
  hooks.watch(GPUDevice, 'createSampler', {
    after: (_, [descriptor], sampler) =>
      void shapes.set(sampler, { filter: descriptor?.magFilter ?? 'nearest' }),
  });
  hooks.watch(GPUDevice, 'createBindGroup', {
    before: (_, args) => listMember(args, 'entries'),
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
          described.entries.push({ record: { binding, ...shape }, resource });
          described.sizes += `${binding}:${shape?.size}${shape?.format ?? shape?.filter}${shape?.levels ?? ''},`;
        }
      }
      groups.set(group, described);
    },
  });
}
