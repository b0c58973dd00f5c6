// Follows canvases. Each counts as one texture of its current size, though a browser may keep two or three.

import type { Allocation } from './memory.js';
import type { Session } from './session.js';
import { textureBytes } from './texture-size.js';

const LABEL = '(canvas)';

interface Canvas {
  device: GPUDevice;
  bytes?: number;
  allocation?: Allocation;
}

export function watchCanvases({ hooks, devices, memoryTotals, frames, canvasTextures }: Session): void {
  const type = globalThis.GPUCanvasContext;
  const canvases = new WeakMap<GPUCanvasContext, Canvas>();
  hooks.watch(type, 'configure', {
    after(context, [{ device }]) {
      canvases.get(context)?.allocation?.free();
      canvases.set(context, { device });
    },
  });
  hooks.watch(type, 'unconfigure', { after: (context) => canvases.get(context)?.allocation?.free() });
  hooks.watch(type, 'getCurrentTexture', {
    after(context, _, texture) {
      const canvas = canvases.get(context);
      const watched = canvas && devices.get(canvas.device);
      if (!canvas || !watched) return;
      canvasTextures.add(texture);
      frames.drew();
      const bytes = textureBytes(texture);
      if (bytes === canvas.bytes) return;
      canvas.allocation?.free();
      Object.assign(canvas, { bytes, allocation: memoryTotals.allocate(watched.memory, true, LABEL, bytes) });
    },
  });
}
