// What the page says of this browser's GPU before anything is measured.

import type { Environment } from 'ridgepoint';
import { h } from '../dom.js';
import type { Failure } from '../gpu/call.js';
import { manualLink, notice } from '../widgets.js';
import { memoryNotice } from './memory-notice.js';

/** Advice by user agent. The first that matches is given, so phones come before the desktops that they also name. */
const REMEDIES: [RegExp, string][] = [
  [
    /iPhone|iPad|iPod/,
    'Update to iOS or iPadOS 26 or later. Every browser on this device uses Safari’s engine, so another one will not help. Lockdown Mode turns WebGPU off.',
  ],
  [/Android.*Firefox\//, 'Open this page in a current Chrome, on Android 12 or later.'],
  [
    /Android.*; wv\)/,
    'This is a browser inside another app. Open the page in Chrome, on Android 12 or later.',
  ],
  [
    /Android/,
    'Use Chrome 121 or later, on Android 12 or later. Chrome offers WebGPU only on some phones’ GPUs, and chrome://gpu says whether this is one.',
  ],
  [
    /Firefox\//,
    'Update Firefox, and set dom.webgpu.enabled in about:config. On Linux it also needs a Vulkan driver.',
  ],
  [
    /Linux.*Chrome\//,
    'Turn on hardware acceleration in the browser’s settings. On Linux, also turn on chrome://flags/#enable-unsafe-webgpu and chrome://flags/#enable-vulkan.',
  ],
  [
    /Chrome\//,
    'Update the browser, and turn on hardware acceleration in its settings. chrome://gpu says whether it has blocked this GPU’s driver.',
  ],
  [/Safari\//, 'Update to Safari 26 or later, on macOS 26 or later.'],
];
const ANY_BROWSER = 'Use a current Chrome, Edge, Firefox or Safari, with hardware acceleration turned on.';

function causeAndRemedy(): [cause: string, remedy: string] {
  if (!isSecureContext)
    return [
      'The page came over plain http, where browsers do not offer WebGPU.',
      'Open it over https, or from localhost.',
    ];
  // An iPad calls itself a Mac, and no Mac has a touch screen.
  const agent = navigator.userAgent.replace('Macintosh', navigator.maxTouchPoints > 1 ? 'iPad' : '$&');
  return [
    'gpu' in navigator
      ? 'This browser has WebGPU, but offers no GPU to use it on.'
      : 'This browser does not have WebGPU, or has it turned off.',
    REMEDIES.find(([pattern]) => pattern.test(agent))?.[1] ?? ANY_BROWSER,
  ];
}

/** Chrome and Edge on Windows ignore a page's wish for the faster GPU. These makers' GPUs may be the slower one. */
function mayHideFasterGpu({ userAgent, vendor }: Environment): boolean {
  return /Windows.*Chrome\//.test(userAgent) && ['intel', 'amd'].includes(vendor);
}

export function adapterNotice(environment: Environment): HTMLElement[] {
  const software = 'WebGPU runs on the CPU here. Turn on hardware acceleration to measure a GPU.';
  if (environment.software)
    return [notice('warning', 'This browser has only a software adapter.', software), memoryNotice()];
  const flag =
    'On Windows this browser takes the integrated one. To measure the other, turn on chrome://flags/#force-high-performance-gpu and restart the browser.';
  return [
    ...(mayHideFasterGpu(environment) ? [notice('info', 'Does this computer have two GPUs?', flag)] : []),
    memoryNotice(),
  ];
}

export function unavailableNotice({ code, message }: Failure): HTMLElement[] {
  if (code !== 'no-webgpu') return [notice('error', 'The GPU could not be opened.', message)];
  const [cause, remedy] = causeAndRemedy();
  return [
    notice(
      'warning',
      'WebGPU is not available here.',
      `${cause} You can still open saved reports and the example.`,
      h('p', {}, `${remedy} `, manualLink('browsers', 'More about browsers')),
    ),
  ];
}
