// What the page says of this browser's GPU before anything is measured.

import type { Environment } from 'ridgepoint';
import { h } from '../dom.js';
import type { Failure } from '../gpu/call.js';
import { notice } from '../widgets.js';

const REMEDIES = [
  'Use a current Chrome, Edge, Firefox or Safari, with hardware acceleration turned on in its settings.',
  'Chrome on Linux may need chrome://flags/#enable-unsafe-webgpu and chrome://flags/#enable-vulkan.',
  'Firefox may need dom.webgpu.enabled in about:config.',
];
const INSECURE = 'Open this page over https or from localhost. Browsers offer WebGPU nowhere else.';

export function adapterNotice({ software }: Environment): HTMLElement[] {
  const text = 'WebGPU runs on the CPU here. Turn on hardware acceleration to measure a GPU.';
  return software ? [notice('warning', 'This browser has only a software adapter.', text)] : [];
}

export function unavailableNotice({ code, message }: Failure): HTMLElement[] {
  if (code !== 'no-webgpu') return [notice('error', 'The GPU could not be opened.', message)];
  const remedies = isSecureContext ? REMEDIES : [INSECURE];
  return [
    notice(
      'warning',
      'WebGPU is not available here.',
      'You can still open saved reports and the example. To measure:',
      h('ul', {}, ...remedies.map((remedy) => h('li', {}, remedy))),
    ),
  ];
}
