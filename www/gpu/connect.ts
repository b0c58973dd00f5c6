import type { Report } from 'ridgepoint';
import type { Gpu, WorkerReady, ProfilerCall, RunControls, RunMessage, ToWorker } from './call.js';
import { openLocal } from './local.js';
import { withBudget } from './memory.js';

/** Opens the GPU in a worker, or on this thread where workers have no WebGPU. */
export function connect(): Promise<Gpu> {
  return ('gpu' in navigator ? openInWorker().catch(() => openLocal()) : openLocal()).then(withBudget);
}

async function openInWorker(): Promise<Gpu> {
  const worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });
  const ready = await new Promise<WorkerReady | undefined>((resolve) => {
    worker.onmessage = ({ data }: MessageEvent<WorkerReady>) => resolve(data);
    worker.onerror = () => resolve(undefined);
  });
  if (!ready || 'failure' in ready) {
    worker.terminate();
    throw new Error('The worker has no GPU.');
  }
  const tellVisibility = () => worker.postMessage({ hidden: document.hidden } satisfies ToWorker);
  document.addEventListener('visibilitychange', tellVisibility);
  tellVisibility();
  return { environment: ready.environment, run: (job, options) => runIn(worker, job, options) };
}

function runIn(worker: Worker, job: ProfilerCall, { signal, onProgress }: RunControls): Promise<Report> {
  const { port1: port, port2: theirs } = new MessageChannel();
  return new Promise<Report>((resolve, reject) => {
    port.onmessage = ({ data }: MessageEvent<RunMessage>) => {
      if ('progress' in data) onProgress(data.progress);
      else if ('report' in data) resolve(data.report);
      else reject(Object.assign(new Error(data.failure.message), data.failure));
    };
    worker.postMessage({ job } satisfies ToWorker, [theirs]);
    const cancel = () => port.postMessage('cancel');
    if (signal.aborted) cancel();
    else signal.addEventListener('abort', cancel);
  }).finally(() => port.close());
}
