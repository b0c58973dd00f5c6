import type { Command } from 'commander';
import { messageOf } from '../errors.js';
import type { Environment } from '../generated/types.js';
import { nameOf } from './endpoint.js';
import { BROWSERS, SETTING, locate, type BrowserName } from './installed.js';
import { EXIT, emit, printable, withOutputFlags, type OutputFlags } from './output.js';
import { callProfiler, withBrowserFlags, type BrowserFlags } from './remote.js';

interface Finding {
  /** An installed browser's name, or an endpoint's. */
  browser: string;
  path?: string;
  environment?: Environment;
  problem?: string;
}

const FEATURES = {
  timestamps: 'timestamp-query',
  f16: 'shader-f16',
  subgroups: 'subgroups',
  'packed dots': 'packed_4x8_integer_dot_product',
};

async function examine(browser: BrowserName, flags: BrowserFlags): Promise<Finding> {
  let path: string | undefined;
  try {
    path = locate(browser)?.path;
    if (path === undefined)
      return { browser, problem: `Not found. Install it, or set ${SETTING[browser]} to its program.` };
    return {
      browser,
      path,
      environment: await callProfiler<Environment>({ ...flags, browser }, 'environment'),
    };
  } catch (thrown) {
    return { browser, path, problem: messageOf(thrown) };
  }
}

async function examineAt(endpoint: URL, flags: BrowserFlags): Promise<Finding> {
  const browser = nameOf(endpoint);
  return callProfiler<Environment>({ ...flags, connect: [endpoint] }, 'environment').then(
    (environment) => ({ browser, environment }),
    (thrown: unknown) => ({ browser, problem: messageOf(thrown) }),
  );
}

function describe({ browser, path, environment, problem }: Finding): string {
  const lines = [path ? `${browser} (${path})` : browser];
  if (environment) {
    const { vendor, architecture, description, software, features, limits } = environment;
    const name = description || `${vendor} ${architecture}`.trim() || 'unnamed';
    const offered = Object.entries(FEATURES).map(
      ([label, feature]) => `${label} ${features.includes(feature) ? 'yes' : 'no'}`,
    );
    lines.push(
      `Adapter   ${name}${software ? ' (SOFTWARE ADAPTER: its speeds say nothing about any GPU)' : ''}`,
      `Features  ${offered.join(', ')}`,
      `Limits    ${Math.round(limits.maxStorageBufferBindingSize / 2 ** 20)} MiB a binding, ${limits.maxComputeInvocationsPerWorkgroup} invocations and ${limits.maxComputeWorkgroupStorageSize} bytes a workgroup`,
    );
  }
  if (problem) lines.push(problem);
  return printable(`${lines.join('\n  ')}\n`);
}

export function addDoctor(program: Command): void {
  withBrowserFlags(withOutputFlags(program.command('doctor')))
    .description('which browsers, adapters and features this machine, or each --connect, offers')
    .action(async (flags: BrowserFlags & OutputFlags) => {
      const browsers: Finding[] = [];
      for (const endpoint of flags.connect ?? []) browsers.push(await examineAt(endpoint, flags));
      for (const browser of flags.connect ? [] : flags.browser ? [flags.browser] : BROWSERS)
        browsers.push(await examine(browser, flags));
      // One working installed browser is enough, but every endpoint must work, because the user named each
      // one.
      const working = browsers.filter(({ environment }) => environment).length;
      if (working < (flags.connect?.length ?? 1)) process.exitCode = EXIT.noGpu;
      await emit({ browsers }, () => browsers.map(describe).join('\n'), flags);
    });
}
