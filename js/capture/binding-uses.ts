// Tells from a shader's text which bindings it may read and which it may write. The recorder runs in the app with
// no WebAssembly, so it has no parser. Wherever the text leaves doubt, the answer is that the shader may.

export interface BindingUse {
  name: string;
  reads: boolean;
  writes: boolean;
}

const COMMENTS = /\/\/.*|\/\*[^]*?\*\//g;
const VARIABLE = /\bvar\s*(?:<([^>]*)>)?\s*([\p{ID_Continue}]+)\s*:(.*)/su;
/** The name of a variable is followed by this in an assignment that does not also read it, such as `+=` does. */
const PLAIN_STORE = /^[^;={}]*[^-+*/%&|^<>!=;{}]=(?!=)|^=(?!=)/;
/** An assignment's target comes after one of these, with at most `(`, `*` and spaces between. */
const STATEMENT_START = /(?:[;{}]|\bfor\s*\()[\s(*]*$/;
/** No statement puts more than this many characters between those marks and the name, once spaces are joined. */
const CONTEXT = 200;

const UNKNOWN: BindingUse = { name: '', reads: true, writes: true };

/** Engines such as llama.cpp declare all their buffers `read_write`, so the declaration alone says too little. */
function useOfBuffer(name: string, text: string): BindingUse {
  const use = { name, reads: false, writes: false };
  for (const { index } of text.matchAll(
    new RegExp(`(?<![\\p{ID_Continue}.])${name}(?!\\p{ID_Continue})`, 'gu'),
  )) {
    const before = text.slice(Math.max(index - CONTEXT, 0), index);
    const after = text.slice(index + name.length, index + name.length + CONTEXT);
    if (/^ ?:/.test(after) || /arrayLength ?\( ?& ?$/.test(before)) continue;
    const isTarget = STATEMENT_START.test(before);
    use.writes ||= isTarget || /&[\s(]*$/.test(before);
    use.reads ||= !(isTarget && PLAIN_STORE.test(after));
  }
  return use;
}

/** Returns how a shader uses each slot. The use is undefined for a slot at which it declares nothing. */
export function bindingUses(code: string): (group: number, binding: number) => BindingUse | undefined {
  const text = code.replace(COMMENTS, ' ').replace(/\s+/g, ' ');
  const uses = new Map<string, BindingUse>();
  let understood = true;
  for (const statement of text.split(/[;{}]/).filter((each) => /@ ?binding\b/.test(each))) {
    const numberOf = (key: string) => new RegExp(`@ ?${key} ?\\( ?(\\d+)[iu]? ?,? ?\\)`).exec(statement)?.[1];
    const [group, binding] = [numberOf('group'), numberOf('binding')];
    const [, space, name, type = ''] = VARIABLE.exec(statement) ?? [];
    if (group === undefined || binding === undefined || name === undefined) {
      understood = false;
      continue;
    }
    let use = { name, reads: true, writes: false };
    if (space?.includes('read_write')) use = useOfBuffer(name, text);
    else if (!space && /, ?write ?,? ?>/.test(type)) use = { name, reads: false, writes: true };
    else if (!space) use.writes = /read_write/.test(type) || !/^ ?(texture_|sampler)/.test(type);
    // Entry points may each have a variable of their own at one slot.
    const other = uses.get(`${group}/${binding}`) ?? use;
    uses.set(`${group}/${binding}`, {
      name,
      reads: use.reads || other.reads,
      writes: use.writes || other.writes,
    });
  }
  return (group, binding) => (understood ? uses.get(`${group}/${binding}`) : UNKNOWN);
}
