// Every suite on the mock of each laptop and phone.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { BLANK } from '../../build/drive.mjs';
import { faultsOn, runSuites } from './device-suites.mjs';
import { DEVICES, mocking } from './devices.mjs';
import { launch, serve } from './harness.mjs';

const [browser, site] = await Promise.all([launch(), serve('.')]);
after(() => browser.close().finally(site.close));

async function pageOf(t, device) {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(site.url + BLANK);
  await page.evaluate(mocking(device));
  return page;
}

for (const [name, device] of Object.entries(DEVICES)) {
  test(`every suite runs on ${name}`, async (t) => {
    // The phone has the least room, so it takes a whole quick run.
    const only = 'bandwidth/read,compute,launch/dispatch,launch/pass,reduction,download/16KiB';
    const outcome = await runSuites(
      await pageOf(t, device),
      device.compatibilityOnly ? {} : { preset: 'full', only },
    );
    assert.deepEqual(faultsOn(device, outcome), []);
    if (!device.compatibilityOnly) return;
    const { report, peakBytes } = outcome.runs.device;
    assert.ok(
      peakBytes < 256 * 2 ** 20 && report.environment.limits.maxComputeInvocationsPerWorkgroup === 128,
    );
    assert.deepEqual(
      report.skipped.filter(({ id }) => !/f16|matrix/.test(id)),
      [],
    );
  });
}

test('a device that refuses the query set is timed by the wall clock, and says so', async (t) => {
  const page = await pageOf(t, { ...DEVICES['an Apple laptop in Chrome'], querySets: 0 });
  const { clock, skipped, analysis } = await page.evaluate(async () => {
    const profiler = await (await import('/dist/index.js')).createProfiler();
    return profiler.profileDevice({ only: 'bandwidth/read,compute/f32' });
  });
  assert.deepEqual([clock.source, skipped], ['wall', []]);
  assert.match(clock.fallbackReason, /refused the query set/);
  assert.ok(analysis.roofline.peakComputeGflops > 0);
});
