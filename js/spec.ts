// A kernel as data, so that it can be saved and shared.

/** A number, or arithmetic over the params such as `"ceil(N / WG)"`. */
export type Amount = number | string;

/** Numbers in order with padding skipped, a value shaped like the WGSL type, or a typed array's bytes. */
export type Values =
  Amount | boolean | readonly Values[] | { readonly [member: string]: Values } | ArrayBufferView;

export interface BindingSpec {
  /** Elements of a runtime-sized array. The default is what the given values fill. */
  length?: Amount;
  /** The buffer's size, in place of `length`. */
  bytes?: Amount;
  /** A texture's width, height, and depth or layers. */
  size?: readonly Amount[];
  /** A sampled texture's format. The default is `rgba8unorm`, or its integer twin. */
  format?: string;
  /** A sampler's filter: `linear` or `nearest`. The default is `linear` where the textures allow it. */
  filter?: string;
  /** `random` (the default), `zeros`, `iota`, or values, which repeat if they are too few. */
  init?: Values;
  /** Values, as for a uniform. Members that are left out are zero. */
  value?: Values;
  /** The contents as little-endian 32-bit words. */
  words?: readonly number[];
  /** Marks a binding that is only written, so that what is never written shows. */
  output?: boolean;
  /** What it should hold after one launch: every number, or one for all. */
  expected?: Values;
  /** These four describe a buffer in place of the shader's own declaration. */
  group?: number;
  binding?: number;
  /** `uniform`, `read` or `read_write`. */
  kind?: string;
  /** The element of a flat array: `f32`, `f16`, `u32` or `i32`. */
  type?: string;
}

export interface DispatchSpec {
  /** The path of a WGSL file, relative to the spec. Only the command line reads it. */
  shader?: string;
  /** The WGSL itself. */
  source?: string;
  /** Needed only where there are several compute entry points. */
  entry?: string;
  /** One that has the name or the `@id` of an override sets it. */
  params?: Record<string, Amount | boolean>;
  /** How many to launch, in one to three dimensions. */
  workgroups?: readonly Amount[];
}

export interface KernelSpec extends DispatchSpec {
  /** The default is the name of the shader's file, or else of its entry point. */
  name?: string;
  /** Several dispatches that are timed as one job. Each takes what it leaves out from the spec. */
  dispatches?: readonly DispatchSpec[];
  /** By their WGSL names. */
  bindings?: Record<string, BindingSpec>;
  /** Arithmetic operations in one launch. A multiply-add counts two. */
  flops?: Amount;
  /** Bytes that one launch must read and write. */
  bytes?: Amount;
  /** A kernel with the same bindings that is known to be right. Only the command line reads a path. */
  reference?: KernelSpec | string;
  /** A share of the largest reference value. The default is 1e-4, or 1e-2 for f16. Integers match exactly. */
  tolerance?: number;
  /** The values of params and overrides that `tune` tries, in every combination. */
  sweep?: Record<string, readonly Amount[]>;
}
