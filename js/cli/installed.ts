// Finds an installed browser.

import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { failure } from '../errors.js';

export const BROWSERS = ['chromium', 'firefox'] as const;
export type BrowserName = (typeof BROWSERS)[number];

export interface Installed {
  name: BrowserName;
  path: string;
}

/** The environment variable that names each browser's program. */
export const SETTING = { chromium: 'RIDGEPOINT_CHROMIUM', firefox: 'RIDGEPOINT_FIREFOX' } as const;

const PROGRAMS = {
  chromium: [
    'chromium',
    'chromium-browser',
    'google-chrome',
    'google-chrome-stable',
    'chrome',
    'microsoft-edge',
  ],
  firefox: ['firefox', 'firefox-esr'],
};

const MAC_APPS = {
  chromium: [
    'Google Chrome.app/Contents/MacOS/Google Chrome',
    'Chromium.app/Contents/MacOS/Chromium',
    'Microsoft Edge.app/Contents/MacOS/Microsoft Edge',
  ],
  firefox: ['Firefox.app/Contents/MacOS/firefox'],
};

const WINDOWS_PROGRAMS = {
  chromium: [
    'Google/Chrome/Application/chrome.exe',
    'Chromium/Application/chrome.exe',
    'Microsoft/Edge/Application/msedge.exe',
  ],
  firefox: ['Mozilla Firefox/firefox.exe'],
};

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function locate(name: BrowserName): Installed | undefined {
  const { env } = process;
  const chosen = env[SETTING[name]];
  if (chosen) {
    if (!isProgram(chosen))
      throw failure('no-webgpu', `${SETTING[name]} is ${chosen}, which is not a program.`);
    return { name, path: chosen };
  }
  const within = (folders: (string | undefined)[], files: string[]) =>
    folders.flatMap((folder) => (folder ? files.map((file) => join(folder, file)) : []));
  const path = [
    ...within([...(env.PATH ?? '').split(delimiter), '/snap/bin', '/opt/google/chrome'], PROGRAMS[name]),
    ...within(['/Applications', env.HOME && join(env.HOME, 'Applications')], MAC_APPS[name]),
    ...within([env.PROGRAMFILES, env['PROGRAMFILES(X86)'], env.LOCALAPPDATA], WINDOWS_PROGRAMS[name]),
  ].find(isProgram);
  return path === undefined ? undefined : { name, path };
}

/** Returns the browser that was asked for, or else the first one that is installed. */
export function choose(wanted: BrowserName | undefined): Installed {
  const names = wanted ? [wanted] : BROWSERS;
  for (const name of names) {
    const installed = locate(name);
    if (installed) return installed;
  }
  const settings = names.map((name) => SETTING[name]).join(' or ');
  throw failure(
    'no-webgpu',
    `No ${wanted ?? 'Chromium, Chrome or Firefox'} was found. Install it, or set ${settings} to its program.`,
  );
}
