// Computes the size of a texture, without the padding that only the driver knows.

/**
 * Each entry gives the bytes and the side of a format's square block. The first pattern that matches is used.
 */
const BLOCKS: [RegExp, bytes: number, side: number][] = [
  [/^(bc[14]|etc2-rgb8|eac-r11)/, 8, 4],
  [/^(bc|etc2|eac)/, 16, 4],
  [/^stencil8/, 1, 1],
  [/^depth16/, 2, 1],
  [/^depth32float-stencil8/, 5, 1],
  [/^(depth|rgb9e5|rgb10a2|rg11b10)/, 4, 1],
];

function blockOf(format: string): [bytes: number, width: number, height: number] {
  const [, width, height] = /^astc-(\d+)x(\d+)/.exec(format) ?? [];
  if (width) return [16, Number(width), Number(height)];
  const known = BLOCKS.find(([pattern]) => pattern.test(format));
  if (known) return [known[1], known[2], known[2]];
  const [, channels = 'rgba', bits = 8] = /^([rgba]+)(\d+)/.exec(format) ?? [];
  return [(channels.length * Number(bits)) / 8, 1, 1];
}

export type Sides = [width: number, height: number, depth: number];

export function sidesAt(texture: GPUTexture, level: number): Sides {
  const halved = (side: number) => Math.max(Math.floor(side / 2 ** level), 1);
  const { width, height, depthOrArrayLayers: depth, dimension } = texture;
  return [halved(width), halved(height), dimension === '3d' ? halved(depth) : depth];
}

export function regionBytes(format: string, [width, height, depth]: Sides): number {
  const [bytes, blockWidth, blockHeight] = blockOf(format);
  return Math.ceil(width / blockWidth) * Math.ceil(height / blockHeight) * depth * bytes;
}

/** No texture that a device accepts has more mip levels. */
const MOST_LEVELS = 32;

export function textureBytes(texture: GPUTexture): number {
  let bytes = 0;
  for (let level = 0; level < Math.min(texture.mipLevelCount, MOST_LEVELS); level++) {
    bytes += regionBytes(texture.format, sidesAt(texture, level));
  }
  return bytes * texture.sampleCount;
}
