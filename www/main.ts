import { startShell } from './shell/shell.js';
import { comparison } from './views/compare/view.js';
import { capture } from './views/capture/view.js';
import { device } from './views/device/view.js';
import { kernel } from './views/kernel/view.js';
import { model } from './views/model/view.js';
import { quant } from './views/quant/view.js';

// The views, in the order of their tabs. The first is the front page.
startShell([device, quant, kernel, model, comparison, capture]);
