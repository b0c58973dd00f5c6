import { fileURLToPath } from 'node:url';
import { InvalidArgumentError, type Command } from 'commander';
import open from 'open';
import { failure, messageOf } from '../errors.js';
import { engineFileAt } from './engine-files.js';
import { serveFolder } from './server.js';

/** A browser keeps a page's saved work separately for each port, so the same port is tried each time. */
const USUAL_PORT = 7417;

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  return Number(text);
}

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('serve the page on loopback')
    .option('--port <n>', `the port; ${USUAL_PORT} by default, or any free one if that is taken`, port)
    .option('--open', 'open it in the default browser')
    .action(async (flags: { port?: number; open?: boolean }) => {
      const folder = fileURLToPath(new URL('www', import.meta.url));
      const { url } = await serveFolder(folder, flags.port ?? USUAL_PORT, engineFileAt).catch(
        (cause: unknown) => {
          if (flags.port === undefined) return serveFolder(folder, 0, engineFileAt);
          throw failure('bad-input', `Cannot listen on port ${flags.port}: ${messageOf(cause)}.`);
        },
      );
      console.log(`Ridgepoint is at ${url} (Ctrl-C stops it)`);
      // With no desktop there is nothing to open, and the address has been printed.
      if (flags.open)
        await open(url).then(
          (opener) => opener.on('error', () => {}),
          () => {},
        );
    });
}
