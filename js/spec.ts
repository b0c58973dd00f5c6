// The types of a kernel spec, which are generated from schema/kernel.schema.json.

export type { BindingSpec, DispatchSpec, KernelSpec } from './generated/spec.js';
