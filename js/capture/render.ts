// Follows render passes, to count their draws and to find each one a name.

import type { RenderFacts } from './catalog.js';
import { endPart, preparePart, type EncoderState, type PassPart } from './encoders.js';
import { labelOf } from './limits.js';
import type { Session } from './session.js';
import { sidesAt } from './texture-size.js';

const DRAWS = ['draw', 'drawIndexed', 'drawIndirect', 'drawIndexedIndirect'] as const;

/** What a render pass or a render bundle has drawn. */
interface Drawing {
  draws: number;
  /** The name of the first pipeline that has one. */
  pipeline?: string;
  /** The first debug group that was opened in it. */
  debugGroup?: string;
}

interface OpenRenderPass {
  encoding: EncoderState;
  part: PassPart;
  attachments: Attachment[];
}

interface Attachment {
  view: GPUTextureView | GPUTexture;
  texture: GPUTexture;
  level: number;
}

/** Names a pass that has no label. Its target's size is part of the key, so passes of other sizes stay apart. */
function describe(
  { encoding, attachments }: OpenRenderPass,
  drawing: Drawing,
  canvases: WeakSet<GPUTexture>,
) {
  const [first] = attachments;
  const target = first && (sidesAt(first.texture, first.level).slice(0, 2) as [number, number]);
  const facts = (name: string, namedBy: RenderFacts['namedBy']): RenderFacts => {
    return { name: labelOf(name), namedBy, draws: drawing.draws, target };
  };
  const group = encoding.debugGroups.at(-1)?.record.path.join(' / ') || drawing.debugGroup;
  if (group) return facts(group, 'debug-group');
  if (drawing.pipeline) return facts(drawing.pipeline, 'pipeline');
  const names = attachments.map(
    ({ view, texture }) => texture.label || view.label || (canvases.has(texture) ? 'canvas' : texture.format),
  );
  return facts(names.join(' + '), 'attachments');
}

export function watchRenderPasses(
  session: Session,
  encodings: WeakMap<GPUCommandEncoder, EncoderState>,
): void {
  const { hooks, canvasTextures } = session;
  const passes = new WeakMap<GPURenderPassEncoder, OpenRenderPass>();
  const drawings = new WeakMap<object, Drawing>();
  const views = new WeakMap<object, Attachment>();

  function attachmentOf(view: GPUTextureView | GPUTexture): Attachment | undefined {
    return view instanceof GPUTexture ? { view, texture: view, level: 0 } : views.get(view);
  }

  hooks.watch(GPUTexture, 'createView', {
    after: (texture, [given], view) =>
      void views.set(view, { view, texture, level: given?.baseMipLevel ?? 0 }),
  });
  hooks.watch(GPUCommandEncoder, 'beginRenderPass', {
    before(encoder, args): OpenRenderPass | undefined {
      const encoding = encodings.get(encoder);
      if (!encoding || !args[0]) return;
      const { colorAttachments, depthStencilAttachment } = args[0];
      // Any other iterable might be readable only once, and the browser needs it.
      const colors = Array.isArray(colorAttachments) ? colorAttachments : [];
      const targets = [
        ...colors.map((each) => each?.resolveTarget ?? each?.view),
        depthStencilAttachment?.view,
      ];
      const attachments = targets.flatMap((view) => (view && attachmentOf(view)) ?? []);
      const [part, descriptor] = preparePart(encoding, args[0]);
      args[0] = descriptor;
      return { encoding, part, attachments };
    },
    after(_, __, pass, open) {
      if (!open) return;
      open.part.pass = pass;
      open.part.debugGroups.set(open.encoding.debugGroups.at(-1) ?? session.debugGroups.root, 1);
      open.encoding.parts.push(open.part);
      passes.set(pass, open);
      drawings.set(pass, { draws: 0 });
    },
  });
  hooks.watch(GPURenderPassEncoder, 'end', {
    after(pass) {
      const [open, drawing] = [passes.get(pass), drawings.get(pass)];
      passes.delete(pass);
      if (!open || !drawing) return;
      endPart(open.encoding, open.part);
      open.part.render = describe(open, drawing, canvasTextures);
    },
  });
  hooks.watch(GPURenderPassEncoder, 'pushDebugGroup', {
    after(pass, [label]) {
      const drawing = drawings.get(pass);
      // A group that opens after the first draw describes only a part of the pass.
      if (drawing?.draws === 0) drawing.debugGroup ||= labelOf(label);
    },
  });
  hooks.watch(GPURenderPassEncoder, 'executeBundles', {
    before(_, args) {
      if (!Array.isArray(args[0])) args[0] = [...args[0]];
    },
    after(pass, [bundles]) {
      const drawing = drawings.get(pass);
      if (!drawing) return;
      for (const bundle of bundles) {
        drawing.draws += drawings.get(bundle)?.draws ?? 0;
        drawing.pipeline ||= drawings.get(bundle)?.pipeline;
      }
    },
  });

  hooks.watch(GPUDevice, 'createRenderBundleEncoder', {
    after: (_, __, encoder) => void drawings.set(encoder, { draws: 0 }),
  });
  hooks.watch(globalThis.GPURenderBundleEncoder, 'finish', {
    after: (encoder, _, bundle) => void drawings.set(bundle, drawings.get(encoder) ?? { draws: 0 }),
  });
  for (const type of [GPURenderPassEncoder, globalThis.GPURenderBundleEncoder]) {
    hooks.watch<GPURenderCommandsMixin, 'setPipeline', void>(type, 'setPipeline', {
      after(encoder, [pipeline]) {
        const drawing = drawings.get(encoder);
        if (drawing) drawing.pipeline ||= pipeline.label || session.renderShaders.get(pipeline);
      },
    });
    for (const name of DRAWS) {
      // A scene has thousands of draws a frame, so they get the thinnest wrapper there is.
      hooks.replace<GPURenderCommandsMixin>(
        type,
        name,
        (draw) =>
          function (...args) {
            draw.apply(this, args);
            const drawing = drawings.get(this as object);
            if (drawing) drawing.draws++;
          },
      );
    }
  }
}
