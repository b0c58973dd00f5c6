// The npm package. Importing it does nothing: the first call loads the WebAssembly module.

export { createProfiler } from './profiler.js';
export { dequantize, formatNames, quantize, readReport, summarize } from './offline.js';
export type { ErrorCode, RidgepointError } from './errors.js';
export type {
  DeviceOptions,
  Dimensions,
  ProfilerOptions,
  QuantOptions,
  RunOptions,
  Weights,
} from './options.js';
export type { Profiler } from './profiler.js';
export type {
  Analysis,
  CaseAnalysis,
  ComputeProfileSamples,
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
} from './generated/types.js';
