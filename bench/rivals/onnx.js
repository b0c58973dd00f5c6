// One-node ONNX models, written straight as protocol buffers. Field numbers are those of onnx.proto.

export const TYPES = { float32: 1, uint8: 2, int64: 7, float16: 10 };

function varint(value) {
  return value < 128 ? [value] : [(value % 128) | 128, ...varint(Math.floor(value / 128))];
}

/** A message from [field number, value] pairs. A value is an integer, text, bytes or another message. */
export function message(...fields) {
  return new Blob(
    fields.flatMap(([number, value]) => {
      if (typeof value === 'number') return [Uint8Array.from([...varint(number * 8), ...varint(value)])];
      const body = new Blob([value]);
      return [Uint8Array.from([...varint(number * 8 + 2), ...varint(body.size)]), body];
    }),
  );
}

export const typed = (name, type) => message([1, name], [2, message([1, message([1, TYPES[type]])])]);

/** `y = operator(...inputs, ...constants)`, where inputs and `y` are of `type`. */
export async function model({ operator, domain = '', attributes = {}, type, inputs, constants = [] }) {
  const integer = ([name, value]) => [5, message([1, name], [3, value], [20, 2])];
  const operands = [...inputs, ...constants.map(({ name }) => name)].map((name) => [1, name]);
  const node = message(
    ...operands,
    [2, 'y'],
    [4, operator],
    [7, domain],
    ...Object.entries(attributes).map(integer),
  );
  const constant = ({ name, type, dims, data }) => [
    5,
    message(...dims.map((dim) => [1, dim]), [2, TYPES[type]], [8, name], [9, data]),
  ];
  const graph = message(
    [1, node],
    [2, operator],
    ...constants.map(constant),
    ...inputs.map((name) => [11, typed(name, type)]),
    [12, typed('y', type)],
  );
  const sets = [message([1, ''], [2, 17]), message([1, 'com.microsoft'], [2, 1])];
  return new Uint8Array(await message([1, 8], [7, graph], ...sets.map((set) => [8, set])).arrayBuffer());
}
