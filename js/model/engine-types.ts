/** A file that makes its bytes on demand. It has these members of a `File`, but the platform does not take it for one. */
export interface StandInFile {
  readonly name: string;
  readonly size: number;
  slice(start?: number, end?: number): StandInFile;
  arrayBuffer(): Promise<ArrayBuffer>;
  stream(): ReadableStream<Uint8Array<ArrayBuffer>>;
}

export interface StandIn {
  /** Each model's files: its shards, or its graph with any external data and its `config.json`. */
  files: StandInFile[];
}

/** An inference engine, as `profileModel` drives it. `ridgepoint/engines` makes one from wllama or transformers.js. */
export interface ModelEngine {
  name: string;
  load(files: StandInFile[], options: EngineLoadOptions): Promise<LoadedEngine>;
}

export interface EngineLoadOptions {
  /** Tokens in the KV cache. */
  context: number;
  /** The format of the KV cache, such as `F16`. */
  kvType: string;
  /** Aborts when the run is over. An engine that is still loading then must free what it holds. */
  signal: AbortSignal;
}

export interface LoadedEngine {
  /**
   * Reads a new prompt of `promptTokens` tokens, with nothing cached, and generates `newTokens` more. It calls `onToken`
   * as each one arrives. A model that generates nothing, such as an embedder, calls it once, when its output is ready.
   */
  generate(promptTokens: number, newTokens: number, onToken: () => void): Promise<unknown>;
  dispose(): unknown;
}
