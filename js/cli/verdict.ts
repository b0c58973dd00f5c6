// What the deciding commands read and print.

import { decideWithText, type Decide } from '../decisions.js';
import { expect, failure, messageOf } from '../errors.js';
import { readText } from './disk.js';
import { EXIT, emit, type OutputFlags } from './output.js';

export interface DecisionFlags extends OutputFlags {
  markdown?: boolean;
}

export async function readJson(path: string): Promise<object> {
  const text = await readText(path);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw failure('bad-input', `${path} is not valid JSON: ${messageOf(cause)}.`);
  }
  expect(value instanceof Object && !Array.isArray(value), `${path} must hold a JSON object.`);
  return value;
}

export async function emitDecision(decide: Decide, flags: DecisionFlags): Promise<void> {
  const [value, text] = await decideWithText<{ passed?: boolean }>(
    decide,
    flags.markdown ? 'markdown' : 'text',
  );
  if (value.passed === false) process.exitCode = EXIT.failed;
  await emit(value, () => text, flags);
}
