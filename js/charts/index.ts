// Every chart. The page imports this as `#charts`, on demand, since Plot is most of its script.

export { frames, memory, timeline } from './capture.js';
export { kernelRoofline } from './kernel.js';
export { overlay } from './overlay.js';
export { plot, type Chart, type Drawing, type KeyedChart } from './plot.js';
export { roofline } from './roofline.js';
export { sustained } from './sustained.js';
export { tradeOff } from './trade-off.js';
export { tuningChart } from './tuning.js';
export { workingSet } from './working-set.js';
