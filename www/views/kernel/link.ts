// A kernel as a link. It travels in the fragment, which a browser sends to no server.

/// <reference lib="esnext.typedarrays" />

const PREFIX = '#/kernel?';
/** Every browser opens an address of this many characters, and it holds a few thousand lines of WGSL. */
const MOST_CHARACTERS = 64_000;
/** A short link can unpack to a thousand times its size, so unpacking stops here. */
const MOST_BYTES = 2 ** 20;
const PACKING = 'deflate';

/** This page's address with `spec` in it. Opening it fills the workbench, and runs nothing. */
export async function workbenchLink(spec: object): Promise<string> {
  const json = new Blob([
    JSON.stringify(spec, (_, value: unknown) =>
      ArrayBuffer.isView(value) ? Array.from(value as Uint32Array) : value,
    ),
  ]);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream(PACKING))).bytes();
  const text = packed.toBase64({ alphabet: 'base64url', omitPadding: true });
  if (json.size > MOST_BYTES || text.length > MOST_CHARACTERS) {
    throw new Error(
      `The kernel is too large for a link, which holds 1 MiB packed into ${MOST_CHARACTERS} characters.`,
    );
  }
  return new URL(PREFIX + text, location.href).href;
}

export function isWorkbenchLink(hash: string): boolean {
  return hash.startsWith(PREFIX);
}

/** What a link's fragment holds. It comes from a stranger, so it may be any JSON at all. */
export async function readWorkbenchLink(hash: string): Promise<unknown> {
  const text = hash.slice(PREFIX.length);
  if (text.length > MOST_CHARACTERS)
    throw new Error(`It is over the limit of ${MOST_CHARACTERS} characters.`);
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, next) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new RangeError();
      next.enqueue(chunk);
    },
  });
  try {
    const packed = new Blob([Uint8Array.fromBase64(text, { alphabet: 'base64url' })]);
    const unpacked = packed.stream().pipeThrough(new DecompressionStream(PACKING)).pipeThrough(limit);
    return await new Response(unpacked).json();
  } catch (cause) {
    const reason = size > MOST_BYTES ? 'unpacks to over the limit of 1 MiB' : 'is cut off or damaged';
    throw new Error(`It ${reason}.`, { cause });
  }
}
