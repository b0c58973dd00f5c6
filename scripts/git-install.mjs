// npm runs this when the package is installed from git or a folder, which have no dist/ and so need a build.
// It also runs it for the checkout's own `npm install` and `npm pack`: the first needs none, and `prepack` serves the second.
import { realpathSync } from 'node:fs';
import { root, run } from './shell.mjs';

const project = process.env.npm_config_local_prefix ?? root;
if (realpathSync(project) !== realpathSync(root)) run(process.execPath, ['scripts/build.mjs']);
