// Every chart. Views import this on demand, since Plot is most of the page's script.

export { memory, timeline } from './capture.js';
export { awaited } from './figure.js';
export { kernelRoofline } from './kernel.js';
export { roofline } from './roofline.js';
export { tradeOff } from './trade-off.js';
export { tuningChart } from './tuning.js';
export { workingSet } from './working-set.js';
