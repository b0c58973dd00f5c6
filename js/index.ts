// The npm package. Importing it does nothing: the first call loads the WebAssembly module.

export { createProfiler } from './profiler.js';
export { dequantize, formatNames, quantize, readReport, summarize } from './offline.js';
export { draftSpec, entryPoints, type DraftOptions } from './kernel.js';
export type { BindingSpec, DispatchSpec, KernelSpec } from './spec.js';
export { inspectModel, standIn } from './model/inspect.js';
export type {
  InspectOptions,
  ModelInput,
  ModelOptions,
  ModelSource,
  StandInOptions,
} from './model/options.js';
export type {
  EngineLoadOptions,
  LoadedEngine,
  ModelEngine,
  StandIn,
  StandInFile,
} from './model/engine-types.js';
export { check, compare, draftContract, merge, route, summarizeComparison } from './decisions.js';
export type { CompareOptions, Contract, ContractOptions, RouteOptions } from './decisions.js';
export type { Bound, Comparison, Gate, Job, Merged, Route } from './generated/types.js';
export { listTensors } from './files.js';
export { exportComparison, exportReport, type ExportFormat } from './export.js';
export { deleteProfile, listProfiles, loadProfile, saveProfile } from './saved.js';
export type { SavedProfile } from './saved-profile.js';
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
  Condition,
  Diagnostic,
  EngineSpeed,
  Environment,
  KernelMetrics,
  KernelStats,
  Measurement,
  ModelAnalysis,
  ModelChoice,
  Progress,
  QuantAnalysis,
  Report,
  Roofline,
  RooflineAnalysis,
  RooflineModel,
  Section,
  SourcePosition,
  TensorEntry,
  Tuning,
  Verdict,
  Warning,
} from './generated/types.js';
