// Makes a GGUF file from a real model's header, with random weights that decode to sane values.
import { createCipheriv } from 'node:crypto';
import { closeSync, openSync, writeSync } from 'node:fs';

/** Trained weights have about this deviation, and with it no activation overflows. */
const DEVIATION = 0.02;
const ALIGNMENT = 32;
/** The sizes of GGUF's metadata values by type id. Text (8) and arrays (9) have none. */
const VALUE_BYTES = [1, 1, 2, 2, 4, 4, 4, 1, , , 8, 8, 8]; // eslint-disable-line no-sparse-arrays

/** The bits of a positive, normal f16. */
function half(value) {
  const exponent = Math.floor(Math.log2(value));
  return ((exponent + 15) << 10) + Math.round((value / 2 ** exponent - 1) * 1024);
}

const scaled = (deviationOfCodes) => (block) => block.writeUInt16LE(half(DEVIATION / deviationOfCodes), 0);

/** By type id: the weights and bytes of a block, and what makes a block of random bytes sane. */
const TYPES = {
  // F32 tensors are norms, which multiply by 1.
  0: [1, 4, (block) => block.writeFloatLE(1)],
  // Q4_0, Q5_0 and Q8_0 start with their scale.
  2: [32, 18, scaled(4.6)],
  6: [32, 22, scaled(9.2)],
  8: [32, 34, scaled(74)],
  // Q4_K's codes average 7.5, so that much of the scale is the minimum that centres them.
  12: [256, 144, (block) => (scaled(258)(block), scaled(258 / 7.5)(block.subarray(2)))],
  // Q6_K's 16 small scales are cut to 4 bits, or its one f16 scale would be subnormal.
  14: [
    256,
    210,
    (block) => {
      for (let at = 192; at < 208; at++) block[at] &= 15;
      scaled(163)(block.subarray(208));
    },
  ],
};

/** The tensors of a header, and where their data starts. */
function readTensors(header) {
  let at = 8;
  const skip = (bytes) => (at += bytes) - bytes;
  const u32 = () => header.readUInt32LE(skip(4));
  const u64 = () => Number(header.readBigUInt64LE(skip(8)));
  const skipValue = (type) => {
    if (type !== 9) return skip(VALUE_BYTES[type] ?? u64());
    const [itemType, count] = [u32(), u64()];
    for (let item = 0; item < count; item++) skipValue(itemType);
  };
  const [tensorCount, keyCount] = [u64(), u64()];
  for (let key = 0; key < keyCount; key++) {
    skip(u64());
    skipValue(u32());
  }
  const tensors = Array.from({ length: tensorCount }, () => {
    skip(u64());
    const weights = Array.from({ length: u32() }, u64).reduce((all, side) => all * side);
    return { weights, type: u32(), offset: u64() };
  });
  return { tensors, start: Math.ceil(at / ALIGNMENT) * ALIGNMENT };
}

/** Writes the file a tensor at a time. The same header always gives the same file. */
export function writeRandomModel(header, path) {
  const { tensors, start } = readTensors(header);
  const random = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));
  const file = openSync(path, 'w');
  writeSync(file, header, 0, Math.min(header.length, start));
  for (const { weights, type, offset } of tensors) {
    const [blockWeights, bytes, mend] = TYPES[type];
    const data = random.update(Buffer.alloc((weights / blockWeights) * bytes));
    for (let at = 0; at < data.length; at += bytes) mend(data.subarray(at, at + bytes));
    writeSync(file, data, 0, data.length, start + offset);
  }
  closeSync(file);
}
