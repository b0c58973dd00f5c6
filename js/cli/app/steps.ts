// Drives an app to the part that is to be captured: --wait-for, --click and --script.

import { setTimeout as delay } from 'node:timers/promises';
import type { Command } from 'commander';
import type { ElementHandle, Page } from 'puppeteer-core';
import { failure, messageOf } from '../../errors.js';
import { within } from '../browser.js';
import { readText } from '../disk.js';
import { printable } from '../output.js';

export interface Step {
  flag: '--wait-for' | '--click' | '--script';
  /** A selector, or the path of a script. */
  value: string;
}

type Action = (page: Page, deadline: number) => Promise<unknown>;

/** Often enough that a step adds no wait which a person would notice. */
const LOOK_EVERY_MS = 100;

/** Adds the three flags. The list that is returned fills as they are parsed, in the order in which they were given. */
export function addStepFlags(command: Command): Step[] {
  const steps: Step[] = [];
  const add = (flag: Step['flag'], argument: string, help: string) =>
    command.option(`${flag} <${argument}>`, help, (value) => steps.push({ flag, value }));
  add('--wait-for', 'selector', 'wait until this element is in the page');
  add('--click', 'selector', 'wait until this element can be clicked, and click it');
  add('--script', 'file', 'run this JavaScript in the page; these three run in the order given');
  return steps;
}

async function isClickable(element: ElementHandle): Promise<boolean> {
  return (await element.isVisible()) && element.evaluate((each) => !each.matches(':disabled'));
}

/** Looks in every frame, and goes on looking while frames come and go or the page moves to another address. */
async function find(
  page: Page,
  selector: string,
  deadline: number,
  toClick: boolean,
): Promise<ElementHandle> {
  let lack = 'no element matches it';
  do {
    for (const frame of page.frames()) {
      const elements = await frame.$$(selector).catch((thrown: unknown) => {
        if (/not a valid selector/.test(messageOf(thrown))) throw new Error('it is not a valid selector');
        return [];
      });
      for (const element of elements) {
        if (!toClick || (await isClickable(element).catch(() => false))) return element;
        lack = 'the element is hidden or disabled';
      }
    }
    await delay(LOOK_EVERY_MS);
  } while (Date.now() < deadline);
  throw new Error(`${lack}. --step-timeout gives the app more time`);
}

async function actionOf({ flag, value }: Step): Promise<Action> {
  if (flag === '--wait-for') return (page, deadline) => find(page, value, deadline, false);
  if (flag === '--click') return async (page, deadline) => (await find(page, value, deadline, true)).click();
  const source = await readText(value);
  return (page) => page.evaluate(`(async () => {${source}\n})().then(() => {})`);
}

/** Reads the scripts now, so that a missing one costs no browser, and returns what takes the steps in a page. */
export async function prepareSteps(
  steps: Step[],
  limitSeconds: number,
): Promise<(page: Page) => Promise<void>> {
  const prepared = await Promise.all(steps.map(async (step) => ({ ...step, act: await actionOf(step) })));
  const limitMs = limitSeconds * 1000;
  return async (page) => {
    for (const { flag, value, act } of prepared) {
      console.error(printable(`${flag} ${value}`));
      // The extra second lets a search say what it did not find, before the step as a whole is given up.
      await within(limitMs + 1000, act(page, Date.now() + limitMs)).catch((cause: unknown) => {
        const [reason] = messageOf(cause).split('\n', 1);
        throw failure('bad-input', `${flag} ${value} failed: ${reason?.replace(/\.$/, '')}.`, cause);
      });
    }
  };
}
