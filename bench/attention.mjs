// Attention of one layer of an 8-billion-parameter model, against a kernel that only reads its cache.
import { LLAMA_8B, gguf, llama } from '../tests/js/gguf.mjs';
import {
  atLeast,
  atMost,
  caseOf,
  faultsOf,
  microseconds,
  noneOf,
  percent,
  positive,
  ratio,
  times,
} from './rows.mjs';

const SHAPE = '32x8x128x128';
const OTHER_TYPES = ['F32', 'BF16', 'Q8_0', 'Q5_1', 'Q5_0', 'Q4_1', 'Q4_0', 'IQ4_NL'];

/** Runs in the page. */
async function profileEach(header, settings) {
  const profiler = await (await import('/dist/index.js')).createProfiler();
  const file = new File([Uint8Array.from(header)], 'llama.gguf');
  const reports = [];
  for (const each of settings)
    reports.push(await profiler.profileModel(file, { ...each, only: 'attention' }));
  return reports;
}

export async function run({ withPackage, keep }) {
  const header = [...gguf(...llama(LLAMA_8B, 'Q4_K_M')).header];
  const settings = [
    { context: 4096 },
    { context: 32768 },
    ...OTHER_TYPES.map((kvType) => ({ context: 16384, kvType })),
  ];
  const reports = await withPackage({}, (page) => page.evaluate(profileEach, header, settings));
  keep('attention.json', JSON.stringify(reports));

  const [short, long, ...others] = reports.map((report, place) => {
    const id = `model/attention/${SHAPE}/${settings[place].context}`;
    const [own, floor, roof] = [id, `${id}/floor`, 'bandwidth/read'].map((each) => caseOf(report, each));
    const [ns, floorNs] = [own?.time.medianNs, floor?.time.medianNs];
    return {
      overFloor: ratio(ns, floorNs),
      share: ratio(own?.gbps, roof?.gbps),
      detail: `${microseconds(ns)} against ${microseconds(floorNs)}`,
    };
  });
  const prefill = caseOf(reports[0], `model/prefill-attention/${SHAPE}/512`);
  return [
    atMost('4,096 tokens in F16, over its floor', short.overFloor, 2, times, short.detail),
    atLeast('32,768 tokens in F16, share of the read roof', long.share, 0.75, percent, long.detail),
    ...others.map(({ overFloor, detail }, place) => ({
      figure: `16,384 tokens in ${OTHER_TYPES[place]}, over its floor`,
      value: `${times(overFloor)} (${detail})`,
    })),
    {
      figure: 'A prompt of 512 tokens in F16',
      value: `${microseconds(prefill?.time.medianNs)}, ${(positive(prefill?.gflops) / 1000).toFixed(1)} TFLOP/s`,
    },
    noneOf('Runs unfinished or wrong', faultsOf(...reports)),
  ];
}
