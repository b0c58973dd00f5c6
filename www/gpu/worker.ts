// The worker's entry point. It keeps the page's drawing off the thread that reads the clock.

import { failureOf, type WorkerReady, type ProfilerCall, type RunMessage, type ToWorker } from './call.js';
import { openLocal } from './local.js';

let hidden = false;
const opening = openLocal({ isHidden: () => hidden });

async function run(job: ProfilerCall, port: MessagePort): Promise<void> {
  const send = (message: RunMessage) => port.postMessage(message);
  const cancel = new AbortController();
  port.onmessage = () => cancel.abort();
  try {
    const gpu = await opening;
    send({
      report: await gpu.run(job, { signal: cancel.signal, onProgress: (progress) => send({ progress }) }),
    });
  } catch (thrown) {
    send({ failure: failureOf(thrown) });
  }
}

onmessage = ({ data, ports: [port] }: MessageEvent<ToWorker>) => {
  if ('hidden' in data) hidden = data.hidden;
  else if (port) void run(data.job, port);
};

const announce = (ready: WorkerReady) => postMessage(ready);
opening.then(
  ({ environment }) => announce({ environment }),
  (thrown: unknown) => announce({ failure: failureOf(thrown) }),
);
