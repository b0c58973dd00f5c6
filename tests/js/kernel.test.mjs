// Users' kernels, in both browsers and from the command line.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { BLANK } from '../../build/drive.mjs';
import { BROWSERS, cli, launch, scratch, serve } from './harness.mjs';

const text = (name) => readFileSync(`examples/kernels/${name}`, 'utf8');
const SMALL = { saxpy: { N: 5003 }, reduction: { N: 40_000 }, blur: { W: 67, H: 35 }, matmul: { N: 64 } };

function inlined(spec) {
  const { reference, ...own } = typeof spec === 'string' ? JSON.parse(text(spec)) : spec;
  return { ...own, source: text(own.shader), reference: reference && inlined(reference) };
}

function example(file, changes = {}) {
  const spec = inlined(file);
  return { ...spec, params: { ...spec.params, ...SMALL[file.split(/[-.]/)[0]] }, ...changes };
}

const kernel = (declarations, body, bindings, more = {}) => ({
  source: `${declarations}\n@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) { let i = id.x; ${body} }`,
  workgroups: [1],
  bindings,
  ...more,
});
const OUT = '@group(0) @binding(0) var<storage, read_write> out: array<f32>;';
const own = (report) => report.measurements.filter(({ subject }) => subject.kind === 'user');
const codes = (list) => list.map(({ code }) => code);

for (const name of BROWSERS) {
  describe(`kernels in ${name}`, () => {
    let browser, server, page;
    before(async () => {
      [browser, server] = await Promise.all([launch(name), serve('dist')]);
      page = await browser.newPage();
      await page.goto(server.url + BLANK);
      await page.evaluate(async () => {
        globalThis.ridgepoint = await import('./index.js');
        globalThis.profiler = await globalThis.ridgepoint.createProfiler();
      });
    });
    after(() => browser.close().finally(server.close));

    /** The report, or the error's fields. */
    const call = async (method, ...args) =>
      JSON.parse(
        await page.evaluate(
          `profiler.${method}(...${JSON.stringify(args)}).catch((error) => ({ ...error, message: error.message })).then(JSON.stringify)`,
        ),
      );
    const passes = async (spec) => {
      const report = await call('profileKernel', spec);
      assert.equal(report.message, undefined);
      assert.equal(own(report)[0].check.status, 'passed', JSON.stringify(own(report)[0].check));
      return report;
    };

    test('every example gets a verdict, on roofs that are measured once', async () => {
      const files = readdirSync('examples/kernels').filter((file) => file.endsWith('.json'));
      for (const [index, file] of files.entries()) {
        const report = await call('profileKernel', example(file));
        assert.equal(report.message, undefined);
        assert.equal(own(report)[0].check.status, /simple|naive/.test(file) ? 'unchecked' : 'passed', file);
        const { summary, bottleneck } = report.analysis.verdicts[0];
        assert.match(bottleneck, /^(memory|compute|launch)$/);
        assert.match(summary, / bound(: | by )/);
        assert.equal(report.measurements[0].reused, index > 0);
        assert.deepEqual(
          codes(report.warnings).filter((code) => code.endsWith('output')),
          [],
        );
      }
    });

    test('groups with gaps, unused bindings, padded uniforms, arrays of structs and atomics', async () => {
      const declarations = `
        struct Settings { scale: f32, shift: vec3f, last: u32 }
        struct Point { at: vec3f, id: u32 }
        @group(2) @binding(7) var<uniform> settings: Settings;
        @group(0) @binding(3) var<storage, read_write> points: array<Point>;
        @group(0) @binding(4) var<storage, read> unused: array<f32>;
        @group(2) @binding(0) var<storage, read_write> count: atomic<u32>;`;
      const body = `if (i >= arrayLength(&points)) { return; }
        points[i].at = points[i].at * settings.scale + settings.shift; atomicAdd(&count, settings.last);`;
      await passes(
        kernel(declarations, body, {
          settings: { value: { scale: 2, shift: [1, 2, 3], last: 5 } },
          points: {
            length: 2,
            init: 'iota',
            expected: [
              { at: [1, 4, 7], id: 3 },
              { at: [9, 12, 15], id: 7 },
            ],
          },
          count: { init: 'zeros', expected: 10 },
        }),
      );
    });

    test('textures of other shapes and formats', async () => {
      const declarations = `
        @group(0) @binding(0) var layers: texture_2d_array<f32>;
        @group(0) @binding(1) var line: texture_1d<u32>;
        @group(0) @binding(2) var volume: texture_storage_3d<r32float, write>;`;
      const body = `let at = vec2u(i % 2, 0); let sum = textureLoad(layers, at, i / 2, 0).r + f32(textureLoad(line, i, 0).g);
        textureStore(volume, vec3u(at, i / 2), vec4f(sum));`;
      await passes(
        kernel(declarations, body, {
          layers: { size: [2, 1, 2], format: 'R32Float', init: [0.5, 1.5, 2.5, 3.5] },
          line: { size: [4], init: 'iota' },
          volume: { size: [2, 1, 2], expected: [1.5, 6.5, 11.5, 16.5] },
        }),
      );
    });

    test('an optional feature, and bindings given explicitly', async () => {
      // Of the software adapters, Chromium's has subgroups and Firefox's has f16.
      await passes(
        name === 'chromium'
          ? kernel(`enable subgroups; ${OUT}`, 'out[i] = subgroupAdd(1.0);', {
              out: { length: 4, expected: 4 },
            })
          : kernel(`enable f16; ${OUT.replace('f32', 'f16')}`, 'if (i < 3) { out[i] *= 2; }', {
              out: { init: [1, 2, 3], expected: [2, 4, 6] },
            }),
      );
      const explicit = { group: 0, binding: 0, kind: 'read_write', type: 'f32', length: 4, expected: 7 };
      await passes(kernel(OUT, 'out[i] = 7;', { result: explicit }));
    });

    test('typed arrays are inputs and expected outputs', async () => {
      const status = await page.evaluate(
        async (spec) => {
          const init = Float32Array.from({ length: 4 }, (_, index) => index);
          spec.bindings = { out: { init, expected: Float64Array.from(init, (value) => value + 1) } };
          return (await globalThis.profiler.profileKernel(spec)).measurements.at(-1).check.status;
        },
        kernel(OUT, 'out[i] += 1;'),
      );
      assert.equal(status, 'passed');
    });

    test('a wrong kernel shows its first wrong element, and has no time', async () => {
      const spec = example('saxpy.json');
      const report = await call('profileKernel', {
        ...spec,
        source: spec.source.replace('settings.n)', 'settings.n - 1)'),
      });
      const [{ check, samplesNs }] = own(report);
      assert.deepEqual(
        [check.status, check.wrong, check.firstWrong[0].place, samplesNs],
        ['failed', 1, 'y[5002]', []],
      );
      assert.deepEqual(report.analysis.verdicts, []);
    });

    test('with no reference it is unchecked, and NaNs and gaps are still found', async () => {
      const spec = kernel(OUT, 'out[i] = bitcast<f32>(0x7fc00000u * (i % 2));', {
        out: { length: 6, output: true },
      });
      const report = await call('profileKernel', spec);
      assert.equal(own(report)[0].check.status, 'unchecked');
      const message = (code) => report.warnings.find((each) => each.code === code).message;
      assert.match(message('unwritten-output'), /2 of the 6 .* out\[4\]/);
      assert.match(message('nan-output'), /2 of the 6 .* out\[1\]/);
      const guesses = ['estimated-bytes', 'no-flops'];
      const advice = codes(report.analysis.verdicts[0].advice);
      assert.deepEqual(
        [advice.includes('unchecked'), guesses.filter((code) => advice.includes(code))],
        [true, []],
      );
      // Its counts stand in for the costs that it does not declare. Without them, those are guesses.
      report.measurements.forEach((each) => delete each.counts);
      const uncounted = await page.evaluate(
        (text) => globalThis.ridgepoint.readReport(text),
        JSON.stringify(report),
      );
      for (const code of [...guesses, 'unchecked'])
        assert.ok(codes(uncounted.analysis.verdicts[0].advice).includes(code), code);
    });

    test('a compile error has its line and column', async () => {
      const { code, diagnostics } = await call('profileKernel', {
        source: '\ufeff// é\r\n\r\nconst a = missing;',
        workgroups: [1],
      });
      assert.deepEqual([code, diagnostics[0].line, diagnostics[0].column], ['compile-error', 3, 11]);
    });

    test('work that would trip a watchdog is refused', async () => {
      const body = 'var x = out[0]; for (var k = 0; k < 30000; k++) { x = sin(x) + 1; } out[i % 4] = x;';
      const { code, message } = await call(
        'profileKernel',
        kernel(OUT, body, { out: { length: 4 } }, { workgroups: [65535, 1000] }),
      );
      assert.equal(code, 'too-slow');
      assert.match(message, /force/);
    });

    test('a kernel that strides by the grid is not taken for a slow one', () =>
      passes({ ...inlined('reduction.json'), sweep: undefined }));

    test('a sweep leaves out wrong and invalid settings, and ranks the rest', async () => {
      const spec = example('saxpy.json', { sweep: { WG: [32, 64, 4096], EACH: [1, 2] } });
      const report = await call('tune', {
        ...spec,
        source: spec.source.replace('turn < EACH', 'turn < select(EACH, 1, WG == 64)'),
      });
      const { settings, winner, scaling } = report.analysis.tuning;
      assert.deepEqual([settings.length, settings[0].id, scaling], [4, winner, false]);
      assert.deepEqual([settings[3].setting, settings[3].status], [{ EACH: 2, WG: 64 }, 'wrong']);
      assert.equal(report.skipped.filter(({ id }) => id.endsWith('WG=4096')).length, 2);
      const sizes = await call('tune', example('saxpy.json', { sweep: { N: [1000, 100_000] } }));
      assert.deepEqual(
        [sizes.analysis.tuning.scaling, sizes.analysis.tuning.settings[0].setting],
        [true, { N: 100_000 }],
      );
    });

    test('packed words and huge markers hide no error', async () => {
      const declarations = `${OUT} @group(0) @binding(1) var<storage> w: array<u32>;`;
      const bodies = [
        ['out[i] = f32(w[i] >> 16) + f32(w[w[i] & 3] & 1);', 'out[i] = f32(w[w[i] & 3] & 1);'],
        ['out[i] = select(f32(i), -1e9, i == 2);', 'out[i] = select(0.0, -1e9, i == 2);'],
      ];
      for (const [right, wrong] of bodies) {
        const reference = kernel(declarations, right);
        const spec = (body) =>
          kernel(declarations, body, { w: { length: 4 }, out: { length: 4, output: true } }, { reference });
        await passes(spec(right));
        assert.equal(own(await call('profileKernel', spec(wrong)))[0].check.status, 'failed', wrong);
      }
    });

    test('with no reference, settings that skip work or differ cannot win', async () => {
      const body = `for (var k = 0u; k < EACH; k++) { out[i * 4 + k] = f32(i + k) + select(0.0, 1.0, KIND == 3); }`;
      const report = await call(
        'tune',
        kernel(
          `${OUT} override EACH = 4u; override KIND = 1;`,
          body,
          { out: { length: 16, output: true } },
          { sweep: { EACH: [1, 4], KIND: [1, 2, 3, 4] }, constraints: ['KIND < 4', 'EACH > 1 || KIND == 1'] },
        ),
      );
      const wrong = report.analysis.tuning.settings.map(({ id, status }) => [id, status === 'wrong']);
      assert.deepEqual(Object.fromEntries(wrong), {
        'tune/main/EACH=1,KIND=1': true,
        'tune/main/EACH=4,KIND=1': false,
        'tune/main/EACH=4,KIND=2': false,
        'tune/main/EACH=4,KIND=3': true,
      });
      for (const code of ['settings-skip-work', 'settings-disagree'])
        assert.ok(codes(report.warnings).includes(code), code);
    });

    test('a binding that is reset is restored before every timed launch', async () => {
      // The kernel's dispatches have 17 workgroups, and a reset has one.
      await page.evaluate(() => {
        const { prototype } = globalThis.GPUComputePassEncoder;
        const original = prototype.dispatchWorkgroups;
        globalThis.restoreDispatch = () => (prototype.dispatchWorkgroups = original);
        prototype.dispatchWorkgroups = function (x, ...rest) {
          if (x === 17) globalThis.before.push(this.last);
          return original.call(this, (this.last = x), ...rest);
        };
      });
      const preceding = async (reset) => {
        await page.evaluate(() => (globalThis.before = []));
        const bindings = { out: { length: 64, init: 'zeros', reset } };
        const spec = kernel(OUT, 'if (i < 64) { out[i] += 1; }', bindings, { workgroups: [17] });
        const [{ samplesNs, launch }] = own(await call('profileKernel', spec));
        assert.equal(launch.dispatches, 1);
        const before = await page.evaluate(() => globalThis.before);
        return [before.filter((x) => x === 1).length >= samplesNs.length, before.includes(17)];
      };
      const found = [await preceding(true), await preceding(false)];
      await page.evaluate(() => globalThis.restoreDispatch());
      assert.deepEqual(found, [
        [true, false],
        [false, true],
      ]);
    });

    test('a setting whose texture is too large costs the others nothing', async () => {
      const report = await call('tune', example('blur.json', { sweep: { W: [64, 60_000] } }));
      assert.deepEqual(report.analysis.tuning.winner, 'tune/blur/W=64');
      assert.equal(report.skipped.at(-1).id, 'tune/blur/W=60000');
    });

    test('`only` keeps both sides of a comparison', async () => {
      const spec = example('saxpy-simple.json');
      const report = await call('profileKernel', spec, { against: spec, only: 'kernel/' });
      assert.equal(report.analysis.against.results.length, 1);
    });

    test('a drafted spec gets a verdict', async () => {
      const spec = await page.evaluate(
        (source) => globalThis.ridgepoint.draftSpec(source),
        text('saxpy.wgsl'),
      );
      assert.equal((await call('profileKernel', spec)).analysis.verdicts.length, 1);
    });
  });
}

describe('the command line', () => {
  const at = scratch();
  cpSync('examples/kernels', at(), { recursive: true });

  test('profiles a spec and a shader saved with a byte-order mark and CRLF', async () => {
    for (const file of ['saxpy.json', 'saxpy.wgsl'])
      writeFileSync(at(file), `\ufeff${text(file).replaceAll('\n', '\r\n')}`);
    const { status, stdout } = await cli(['kernel', at('saxpy.json')]);
    assert.equal(status, 0);
    assert.match(stdout, /kernel\/saxpy\/warm .* passed, 1e-4/);
  });

  test('drafts sizes for a shader, says so, and saves a spec that runs', async () => {
    const args = ['kernel', at('reduction.wgsl'), '--entry', 'gather', '--save-spec', at('drafted.json')];
    const drafted = await cli(args);
    assert.equal(drafted.status, 0, drafted.stderr);
    assert.match(drafted.stderr, /sizes .* were drafted/);
    const saved = JSON.parse(readFileSync(at('drafted.json'), 'utf8'));
    assert.deepEqual([saved.shader, saved.entry, saved.source], ['reduction.wgsl', 'gather', undefined]);
    assert.equal((await cli(['kernel', at('drafted.json')])).status, 0);
    assert.match((await cli(args)).stderr, /exists already/);
    writeFileSync(at('broken.wgsl'), 'const a = 1\n  const b = 2;');
    assert.match((await cli(['kernel', at('broken.wgsl')])).stderr, /broken\.wgsl:2:3: /);
  });

  test('exits with 1 for a wrong output, and with 2 and the place for bad input', async () => {
    writeFileSync(at('blur.wgsl'), text('blur.wgsl').replace('sum / 4', 'sum / 5'));
    const wrong = await cli(['kernel', at('blur.json')]);
    assert.equal(wrong.status, 1);
    assert.match(wrong.stdout, /blurred\[0\]\[0\]\[\d\]/);

    writeFileSync(at('blur.wgsl'), '\n  oops');
    writeFileSync(at('typo.json'), '{ "shader": "saxpy.wgsl", "sweeps": {} }');
    writeFileSync(at('cut.json'), '{ "shader": ');
    const causes = {
      'blur.json': /blur\.wgsl:2:3: /,
      'typo.json': /Did you mean `sweep`/,
      'cut.json': /not valid JSON/,
      'none.json': /no such file/,
      'saxpy.wgsl': /is a shader/,
    };
    for (const [file, cause] of Object.entries(causes)) {
      const { status, stderr } = await cli(['tune', at(file)]);
      assert.equal(status, 2, file);
      assert.match(stderr, cause);
    }
  });
});
