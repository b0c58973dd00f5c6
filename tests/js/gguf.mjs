// Writes GGUF headers for tests and benchmarks.

/** Id, and the weights and bytes of a block. */
const TYPES = {
  F32: [0, 1, 4],
  F16: [1, 1, 2],
  Q4_0: [2, 32, 18],
  Q8_0: [8, 32, 34],
  Q4_K: [12, 256, 144],
  Q6_K: [14, 256, 210],
  IQ3_S: [21, 256, 110],
};
const ALIGNMENT = 32;

const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const aligned = (bytes) => Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;

function value(given) {
  if (Number.isInteger(given)) return [u32(4), u32(given)];
  if (typeof given === 'number') return [u32(6), Buffer.from(Float32Array.of(given).buffer)];
  if (typeof given === 'string') return [u32(8), text(given)];
  return [u32(9), u32(8), u64(given.length), Buffer.concat(given.map(text))];
}

/** Metadata holds numbers, text and arrays of text. A tensor is `[name, dims, type]`, with the row length first. */
export function gguf(metadata, tensors) {
  const entries = Object.entries(metadata);
  const parts = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(entries.length)];
  for (const [key, given] of entries) parts.push(text(key), ...value(given));
  let offset = 0;
  for (const [name, dims, type] of tensors) {
    const [id, weights, bytes] = TYPES[type];
    parts.push(Buffer.concat([text(name), u32(dims.length), ...dims.map(u64), u32(id), u64(offset)]));
    offset += aligned((dims.reduce((all, side) => all * side) / weights) * bytes);
  }
  const unpadded = Buffer.concat(parts);
  const header = Buffer.concat([unpadded], aligned(unpadded.length));
  return { header, fileBytes: header.length + offset };
}

export const LLAMA_8B = { layers: 32, width: 4096, hidden: 14336, heads: 32, kvHeads: 8, vocabulary: 128256 };
/** Small enough for a software adapter to time every matrix whole. */
export const TINY = { layers: 2, width: 256, hidden: 512, heads: 4, kvHeads: 2, vocabulary: 512 };

/** The metadata and tensors of a Llama. `Q4_K_M` is ggml's mix, with Q6_K where errors matter most. */
export function llama({ layers, width, hidden, heads, kvHeads, vocabulary }, format) {
  const [usual, finer] = format === 'Q4_K_M' ? ['Q4_K', 'Q6_K'] : [format, format];
  const cached = (width / heads) * kvHeads;
  const layer = (_, index) => {
    const eighth = Math.floor(layers / 8);
    const marked = index < eighth || index >= 7 * eighth || (index - eighth) % 3 === 2 ? finer : usual;
    return [
      ['attn_norm', [width], 'F32'],
      ['attn_q', [width, width], usual],
      ['attn_k', [width, cached], usual],
      ['attn_v', [width, cached], marked],
      ['attn_output', [width, width], usual],
      ['ffn_norm', [width], 'F32'],
      ['ffn_gate', [width, hidden], usual],
      ['ffn_up', [width, hidden], usual],
      ['ffn_down', [hidden, width], marked],
    ].map(([name, ...rest]) => [`blk.${index}.${name}.weight`, ...rest]);
  };
  const metadata = {
    'general.architecture': 'llama',
    'llama.block_count': layers,
    'llama.embedding_length': width,
    'llama.attention.head_count': heads,
    'llama.attention.head_count_kv': kvHeads,
  };
  const tensors = [
    ['token_embd.weight', [width, vocabulary], usual],
    ...Array.from({ length: layers }, layer).flat(),
    ['output_norm.weight', [width], 'F32'],
    ['output.weight', [width, vocabulary], finer],
  ];
  return [metadata, tensors];
}
