#!/usr/bin/env node
// The command line: which commands there are, and what each exit code means.

import { Command, CommanderError } from 'commander';
import { messageOf } from '../errors.js';
import { addKernelCommands } from './kernel.js';
import { addDecisions } from './decisions.js';
import { addCapture } from './capture.js';
import { addMeasuringCommands } from './measuring.js';
import { addModel } from './model.js';
import { addProfiles } from './profiles.js';
import { addServe } from './serve.js';
import { addShow } from './show.js';
import { addTensors } from './tensors.js';
import { EXIT, printable } from './output.js';

const NO_GPU_CODES = ['no-webgpu', 'device-lost'];
const INPUT_CODES = [
  'bad-input',
  'bad-file',
  'bad-report',
  'compile-error',
  'unsupported',
  'too-slow',
  'gpu-rejected',
  'out-of-memory',
];

const program = new Command('ridgepoint')
  .description('How fast is this on this GPU, and how fast could it be? Measured in a real browser.')
  .version(VERSION)
  .exitOverride()
  .addHelpText(
    'afterAll',
    '\nExit codes: 0 fine, 1 a wrong output, regression or broken contract, 2 bad input, 3 no WebGPU, a lost device, or a software adapter where a GPU is required.',
  );
declare const VERSION: string;

addMeasuringCommands(program);
addKernelCommands(program);
addModel(program);
addCapture(program);
addTensors(program);
addShow(program);
addDecisions(program);
addProfiles(program);
addServe(program);

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // It is not a failure when a reader such as `head` closes the pipe early.
  if (error.code === 'EPIPE') process.exit();
  console.error(`ridgepoint: Cannot write the output: ${error.message}.`);
  process.exit(EXIT.badInput);
});

// `device` is the default command, so without this check a misspelt command would be taken as its argument.
program.hook('preSubcommand', () => {
  const [word = '-'] = process.argv.slice(2);
  const names = program.commands.map((command) => command.name());
  if (!word.startsWith('-') && !names.includes(word))
    program.error(`error: unknown command '${printable(word)}'. The commands are ${names.join(', ')}.`);
});

try {
  await program.parseAsync();
} catch (thrown) {
  if (thrown instanceof CommanderError) {
    process.exitCode = thrown.exitCode === 0 ? 0 : EXIT.badInput;
  } else {
    const code = String((thrown as { code?: unknown }).code);
    console.error(`ridgepoint: ${printable(messageOf(thrown))}`);
    process.exitCode = NO_GPU_CODES.includes(code)
      ? EXIT.noGpu
      : INPUT_CODES.includes(code)
        ? EXIT.badInput
        : EXIT.failed;
  }
}
