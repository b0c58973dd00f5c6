// Headers that llama.cpp accepts: a Llama with a tokenizer, and with its token table as its output matrix.
import { gguf, llama } from './gguf.mjs';

/** `exceptions` gives the tensors that it names another format. */
export function runnableHeader(sizes, format, exceptions = {}) {
  const [metadata, tensors] = llama(sizes, format);
  const bytes = Array.from(
    { length: 256 },
    (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
  );
  const letters = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'].flatMap((each) => [
    each,
    `▁${each}`,
  ]);
  const tokens = ['<unk>', '<s>', '</s>', ...bytes, '▁', ...letters];
  while (tokens.length < sizes.vocabulary) tokens.push(`▁t${tokens.length}`);
  const keys = {
    'llama.context_length': 131072,
    'llama.feed_forward_length': sizes.hidden,
    'llama.attention.layer_norm_rms_epsilon': 1e-5,
    'tokenizer.ggml.model': 'llama',
    'tokenizer.ggml.tokens': tokens,
  };
  const [, , outputFormat] = tensors.pop();
  tensors[0][2] = outputFormat;
  for (const tensor of tensors) tensor[2] = exceptions[tensor[0]] ?? tensor[2];
  return gguf({ ...metadata, ...keys }, tensors);
}
