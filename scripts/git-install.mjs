// Builds the package when it is installed from a git URL, since a clone has no dist/.
//
// That is usually the job of a `prepare` script, but npm warns of one to everyone who installs the tarball. To install
// from git, npm first runs `npm install` in its clone, and that runs `postprepare` even where there is no `prepare`.
//
// It also runs the install scripts of the development dependencies. That of onnxruntime-node, which transformers.js
// brings, downloads CUDA libraries. Nothing here runs transformers.js in Node, so package.json overrides that package.
import { run } from './shell.mjs';

// npm sets this variable only in such a clone. A checkout's own `npm install` needs no build.
if (process.env._PACOTE_NO_PREPARE_) run(process.execPath, ['scripts/build.mjs']);
