// The mocks of laptops and phones on a real GPU, whose speed asks for as much memory as their budgets allow.
import { faultsOn, runSuites } from '../tests/js/device-suites.mjs';
import { DEVICES, mocking } from '../tests/js/devices.mjs';
import { atMost, noneOf } from './rows.mjs';

const mebibytes = (bytes) => `${(bytes / 2 ** 20).toFixed(0)} MiB`;

export async function run({ withPackage, keep }) {
  const rows = [];
  for (const [name, device] of Object.entries(DEVICES)) {
    const outcome = await withPackage({ stock: false }, async (page) => {
      await page.evaluate(mocking(device));
      // Each wait of a polling browser takes 100 ms, so a whole profile of it would take minutes.
      return runSuites(page, device.pollMs ? { only: 'bandwidth,compute/f32,launch/dispatch' } : {});
    });
    keep(`${name.replaceAll(' ', '-')}.json`, JSON.stringify(outcome));
    rows.push(
      atMost(
        `The peak of a quick run on ${name}`,
        outcome.runs.device.peakBytes,
        device.budgetBytes,
        mebibytes,
      ),
      noneOf(`Faults on ${name}`, faultsOn(device, outcome)),
    );
  }
  return rows;
}
