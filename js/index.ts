// The npm package. Importing it does nothing: the first call loads the WebAssembly module.

export { createProfiler } from './profiler.js';
export { dequantize, formatNames, quantize, readReport, summarize } from './offline.js';
export { draftSpec } from './kernel.js';
export type { BindingSpec, DispatchSpec, KernelSpec } from './spec.js';
export type { ErrorCode, RidgepointError } from './errors.js';
export type {
  DeviceOptions,
  Dimensions,
  KernelOptions,
  ProfilerOptions,
  QuantOptions,
  RunOptions,
  TuneOptions,
  Weights,
} from './options.js';
export type { Profiler } from './profiler.js';
export type {
  Analysis,
  CaseAnalysis,
  ComputeProfileSamples,
  Diagnostic,
  Environment,
  KernelMetrics,
  KernelStats,
  Measurement,
  Progress,
  QuantAnalysis,
  Report,
  Roofline,
  RooflineAnalysis,
  RooflineModel,
  Section,
  Tuning,
  Verdict,
} from './generated/types.js';
