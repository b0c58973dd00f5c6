// What kernels are counted to do, in both browsers. Unless hardware gave a value, it is derived beside its test.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { HARDWARE } from '../fixtures/counts/hardware.mjs';
import { assertCounts, byLine, counterIn, kernel } from './counting.mjs';
import { BROWSERS } from './harness.mjs';

for (const name of BROWSERS) {
  describe(`counts in ${name}`, () => {
    let browser;
    before(async () => (browser = await counterIn(name)));
    after(() => browser.close());

    for (const [title, { spec, exact, near }] of Object.entries(HARDWARE)) {
      test(`${title} matches the hardware counters`, async () => {
        const counts = await browser.count(spec);
        assertCounts(counts, { ...exact, outOfBounds: 0, races: 0, activeLaneShare: 1, groupSize: 32 });
        assertCounts(counts, near, 0.02);
        assert.equal(counts.sampledShare < 1, title === 'plain matmul');
      });
    }

    test('arithmetic is counted by kind and by line, less what is folded', async () => {
      const body = `
        let v = x[i];
        let folded = 3.0; let scale = folded * sqrt(2.0) + SIDE;
        let m = mat4x4f(v, v, v, v) * v;
        let d = dot(v, m);
        let e = exp(v) / scale;
        let p = dot4I8Packed(i, t) << 1;
        y[i] = select(-e, abs(e), d > f32(p));`;
      const spec = kernel(body, { type: 'vec4f', more: 'override SIDE = 2.0;', params: { SIDE: 3 } });
      spec.source = `\ufeff/* größe */ ${spec.source.replaceAll('\n', '\r\n')}`;
      const counts = await browser.count(spec);
      assert.deepEqual(byLine(counts, 'flops'), { 3: 28 * 256, 4: 7 * 256, 5: 4 * 256 });
      assertCounts(counts, { specialOps: 4 * 256, packedInt8Ops: 8 * 256, integerOps: 256, f16Flops: 0 });
      // 32 neighbouring vectors are one request of 16 sectors.
      assertCounts(counts, { loadRequests: 8, loadSectors: 128, storeSectors: 128, loadedBytes: 4096 });
      const { source, text } = counts.lines.find(({ line }) => line === 4);
      assert.deepEqual([source, text], ['source', 'let d = dot(v, m);']);
    });

    test('a struct moves only the members that are used, from where its attributes put them', async () => {
      const body = `
        let mass = x[i].mass;
        let whole = x[i]; let speed = whole.speed.x;
        y[i] = Body(vec3f(mass), speed, vec2f());`;
      const more = 'struct Body { place: vec3f, mass: f32, @align(64) speed: vec2f }';
      const counts = await browser.count(kernel(body, { type: 'Body', more }));
      // A body is 128 bytes, with `place` and `mass` in its first sector and `speed` in its third.
      assert.deepEqual(byLine(counts, 'loadedBytes'), { 1: 4 * 256, 2: 8 * 256 });
      assert.deepEqual(byLine(counts, 'footprintReadBytes'), { 1: 32 * 256, 2: 32 * 256 });
      assertCounts(counts, {
        loadRequests: 16,
        loadSectors: 512,
        storeRequests: 24,
        footprintWrittenBytes: 64 * 256,
      });
    });

    test('lanes are grouped by the branch, the iteration and the call that they are in', async () => {
      const body = `
        var sum = 0.0;
        for (var k = 0u; k <= t % 4; k++) { sum += x[256 * k + i]; }
        for (var k = 0u; k < 2; k++) { if t % 2 == k { sum += x[i]; } }
        if t % 2 == 0 { sum += fetch(i); } else { sum -= fetch(i); }
        y[i] = sum;`;
      const more = 'fn fetch(index: u32) -> f32 { return x[index]; }';
      const counts = await browser.count(kernel(body, { x: 1024, more }));
      // Each of the 8 groups makes 4, 2 and 2 requests, and each request spans the group's 4 sectors.
      assert.deepEqual(byLine(counts, 'loadRequests'), { 2: 32, 3: 16, 6: 16 });
      assertCounts(counts, { loadSectors: 256, flops: 256 * (2.5 + 1 + 1) });
      assert.equal(counts.lines.find(({ line }) => line === 6).activeLaneShare, 0.5);
      assert.ok(counts.activeLaneShare > 0.5 && counts.activeLaneShare < 0.8);
    });

    test('a large reduction with barriers in a function is scaled from a sample', async () => {
      const body = `
        sums[t] = x[i];
        for (var half = 128u; half > 0; half /= 2) { fold(t, half); }
        let total = workgroupUniformLoad(&sums[0]);
        if t == 0 { y[cell.x] = total; }`;
      const more = `var<workgroup> sums: array<f32, 256>;
        fn fold(t: u32, half: u32) { workgroupBarrier(); if t < half { sums[t] += sums[t + half]; } }`;
      const counts = await browser.count(
        kernel(body, { size: [256], grid: [256], x: 2 ** 16, y: 256, more }),
      );
      assert.ok(counts.sampledShare < 1);
      assertCounts(counts, {
        flops: 255 * 256,
        races: 0,
        workingInvocations: 2 ** 16,
        footprintWrittenBytes: 1024,
      });
      // In a workgroup the halves fill 4, 2 and then six times 1 group: 12 requests for each access.
      const passes = { bankLoadPasses: (24 + 8) * 256, bankStorePasses: (8 + 12) * 256 };
      assertCounts(counts, { ...passes, loadSectors: 2 ** 13, storeRequests: 256 }, 0.02);
    });

    test('atomics are counted apart, and do not race', async () => {
      const body = `
        atomicAdd(&near[x[i] % 4], 1u);
        workgroupBarrier();
        if t < 4 { atomicAdd(&bins[8 * t], atomicLoad(&near[t])); }`;
      const more = `var<workgroup> near: array<atomic<u32>, 4>;
        @group(0) @binding(2) var<storage, read_write> bins: array<atomic<u32>, 32>;`;
      const counts = await browser.count(kernel(body, { type: 'u32', more }));
      assertCounts(counts, {
        atomicRequests: 4,
        atomicSectors: 16,
        bankAtomicPasses: 8,
        bankLoadPasses: 4,
        races: 0,
      });
      assertCounts(counts, { storeRequests: 0, footprintReadBytes: 1024 + 128, footprintWrittenBytes: 128 });
    });

    test('races are found on the lines of both sides', async () => {
      const more = 'var<workgroup> tile: array<f32, 64>; var<workgroup> flag: f32;';
      const racesOf = async (body, options) =>
        (await browser.profile(kernel(body, { more, ...options }))).counts;
      const unguarded = await racesOf(`
        tile[t] = x[i];
        storageBarrier();
        y[i] = tile[t ^ 1];
        workgroupBarrier();
        y[i] += tile[63 - t] + tile[0];
        if cell.x == 2 { flag = x[i]; }`);
      assert.deepEqual([unguarded.races, byLine(unguarded, 'races')], [257, { 1: 256, 3: 256, 6: 1 }]);
      // The next iteration's store overtakes this one's load, and only in the last of many workgroups.
      const late = await racesOf(
        `for (var k = 0; k < 2; k++) {
          tile[t] = x[i];
          workgroupBarrier();
          y[i] = tile[63 - t];
          if cell.x != 2047 { workgroupBarrier(); }
        }`,
        { grid: [2048], y: 2 ** 17 },
      );
      assert.deepEqual([late.sampledShare < 1, byLine(late, 'races')], [true, { 2: 64, 4: 64 }]);
    });

    test('accesses out of bounds are counted on their lines, and touch nothing', async () => {
      const body = `
        var sum = select(0, x[i], i < 200);
        if i < 200 && x[i] > 2 { sum = 0; }
        sum += x[i32(i % 200) - 1];
        var own = array(1.0, 2.0, 3.0); sum += own[t % 4];
        sum += tile[t + 1];
        y[i] = sum;`;
      const more = 'var<workgroup> tile: array<f32, 64>;';
      const { counts } = await browser.profile(kernel(body, { x: 200, y: 248, more }));
      assert.deepEqual(byLine(counts, 'outOfBounds'), { 1: 56, 3: 2, 4: 64, 5: 4, 6: 8 });
      assertCounts(counts, {
        outOfBounds: 134,
        footprintReadBytes: 800,
        footprintWrittenBytes: 992,
        races: 0,
      });
    });

    test('invocations that leave at the guard do no work', async () => {
      const body = 'if f32(i) >= x[0] { return; }\n y[i] = 1;';
      const counts = await browser.count(kernel(body, { bindings: { x: { length: 1, init: [10] } } }));
      assertCounts(counts, { invocations: 256, workingInvocations: 10, storedBytes: 40 });
    });

    test('textures count texels and bytes', async () => {
      const more = `@group(1) @binding(0) var image: texture_2d<f32>;
        @group(1) @binding(1) var blend: sampler;
        @group(1) @binding(2) var result: texture_storage_2d<rgba16float, write>;
        fn texel(picture: texture_2d<f32>, place: vec2u) -> vec4f { return textureLoad(picture, place, 0); }`;
      const body =
        'textureStore(result, id.xy, texel(image, id.xy) + textureSampleLevel(image, blend, vec2f(id.xy) / 16, 0));';
      const bindings = { image: { size: [16, 16] }, result: { size: [16, 16] } };
      const counts = await browser.count(kernel(body, { size: [8, 8], grid: [2, 2], more, bindings }));
      assertCounts(counts, {
        texelsRead: 5 * 256,
        textureReadBytes: 20 * 256,
        texelsWritten: 256,
        textureWrittenBytes: 2048,
      });
    });

    for (const [title, declared, own] of [
      ['an array', 'array<f32>', 'out'],
      ['a struct', 'Tail', 'out.values'],
    ]) {
      test(`a job at every default limit records in ${title} of its own, and sums its dispatches`, async () => {
        const inputs = [0, 1, 2, 3, 4, 5, 6].map((index) => `in${index}`);
        const head = (access) => `struct Tail { first: f32, values: array<f32> }
          @group(3) @binding(0) var<storage, ${access}> out: ${declared};`;
        const main = '@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u)';
        const source = `${head('read_write')} struct All { @size(16384) own: array<f32, 64> } var<workgroup> all: All;
          ${main} { all.own[id.x] = ${inputs.map((each) => `${each}[id.x]`).join(' + ')};
            ${own}[id.x] = all.own[id.x] + f32(arrayLength(&${own})); }
          ${inputs.map((each, index) => `@group(${index % 3}) @binding(${index}) var<storage> ${each}: array<f32>;`).join('\n')}`;
        const second = `${head('read')} @group(0) @binding(0) var<storage, read_write> last: array<f32>;
          ${main} { last[id.x] = ${own}[id.x] * f32(arrayLength(&${own})); }`;
        const bindings = Object.fromEntries(inputs.map((each) => [each, { length: 64, init: [1] }]));
        Object.assign(bindings, { out: { length: 64 }, last: { length: 64, expected: 71 * 64 } });
        const counts = await browser.count({
          source,
          workgroups: [1],
          dispatches: [{}, {}, { source: second }],
          bindings,
        });
        // The struct's array starts 4 bytes in, and so reaches a ninth sector.
        const out = own === 'out' ? 256 : 288;
        assertCounts(counts, {
          flops: 64 * 15,
          footprintReadBytes: 7 * 256 + out,
          footprintWrittenBytes: out + 256,
        });
        const lines = counts.lines.map((each) => `${each.source}:${each.line}:${each.flops / 64}`);
        assert.deepEqual(lines, ['source:3:12', 'source:4:2', 'dispatches[2].source:3:1']);
      });
    }

    test('a copy that gives other outputs loses its counts, unless the kernel has a fault that explains it', async () => {
      // The browser is made to compile the copies with another factor.
      await browser.page.evaluate(() => {
        const { prototype } = globalThis.GPUDevice;
        const original = prototype.createShaderModule;
        prototype.createShaderModule = function ({ code, ...rest }) {
          return original.call(this, { ...rest, code: code.replace('12345f', '54321f') });
        };
      });
      const { measurement, warnings } = await browser.profile(kernel('y[i] = x[i] * 12345;'));
      assert.deepEqual([measurement.counts, measurement.samplesNs.length > 0], [undefined, true]);
      assert.match(
        warnings[0].message,
        /no counts, because its instrumented copy gave other outputs \(y\[0\] was/,
      );
      const faulty = await browser.profile(kernel('y[i + 1] = x[i] * 12345;'));
      assert.deepEqual([faulty.counts.outOfBounds, faulty.warnings[0].code], [1, 'unstable-output']);
      // One output in 256 is within what rounding does to a chaotic kernel, and three are not.
      const changing = (count) => browser.profile(kernel(`y[i] = x[i] * select(2f, 12345, i < ${count});`));
      const [few, more] = [await changing(1), await changing(3)];
      assert.equal(few.counts.flops, 256);
      assert.match(few.warnings[0].message, /sensitive to rounding: 0\.391% of an output/);
      assert.deepEqual([more.counts, more.warnings[0].code], [undefined, 'not-counted']);
    });

    test('constants that naga would write back wrongly keep their values', async () => {
      // Firefox itself refuses a division by a `let` that is zero.
      const byZero = name === 'firefox' ? '' : ' + f32(t / none)';
      const body = `let bits = 0x7f800000u; let none = 0u;
        y[i] = f32(bitcast<f32>(bits) > x[i]) + f32(x[i] > -0x1.fffffep+127f)${byZero};`;
      await browser.count(kernel(body));
    });

    test('a sweep counts its winner alone', async () => {
      const spec = kernel('y[i] = x[i] * SCALE;', {
        more: 'override SCALE: f32;',
        sweep: { SCALE: [1, 1.00001] },
      });
      const { measurements, analysis } = await browser.call('tune', spec);
      const counted = measurements.filter(({ counts }) => counts).map(({ id, counts }) => [id, counts.flops]);
      assert.deepEqual(counted, [[analysis.tuning.winner, 256]]);
    });

    if (name === 'firefox') {
      test('f16 has a field of its own, and the two halves of a word do not race', async () => {
        const body = 'tile[t] = x[i] * 2;\n workgroupBarrier();\n y[i] = tile[63 - t];';
        const spec = kernel(body, { type: 'f16', more: 'var<workgroup> tile: array<f16, 64>;' });
        const counts = await browser.count({ ...spec, source: `enable f16; ${spec.source}` });
        assertCounts(counts, { f16Flops: 256, flops: 0, races: 0, loadSectors: 16, bankStorePasses: 8 });
      });
    } else {
      test('pointers into buffers and workgroup memory are followed through calls', async () => {
        const more = `var<workgroup> tile: array<f32, 64>;
          fn put(place: ptr<workgroup, f32>, value: f32) {
            *place = value; }
          fn element(all: ptr<storage, array<f32>>, index: u32) -> f32 { return load(&all[index]); }
          fn load(place: ptr<storage, f32>) -> f32 {
            return *place; }
          @group(0) @binding(2) var<storage> z: array<f32>;`;
        const body =
          'put(&tile[t / 2], element(&x, i) + element(&z, 2 * i)); workgroupBarrier(); y[i] = tile[t];';
        const { counts } = await browser.profile(kernel(body, { more, bindings: { z: { length: 500 } } }));
        assert.deepEqual(byLine(counts, 'loadSectors'), { 7: 32 + 63 });
        assert.deepEqual([byLine(counts, 'outOfBounds'), byLine(counts, 'races')], [{ 7: 6 }, { 4: 128 }]);
        assertCounts(counts, { footprintReadBytes: 1024 + 63 * 32 });
      });

      test('subgroups are counted in a workgroup of two dimensions', async () => {
        const source = `enable subgroups; diagnostic(off, subgroup_uniformity);
          @group(0) @binding(0) var<storage, read_write> y: array<f32>;
          @compute @workgroup_size(8, 8)
          fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_invocation_id) lane: u32) {
            if t < 32 { y[t] = subgroupAdd(f32(lane)) * f32(subgroupElect()); } }`;
        const counts = await browser.count({ source, workgroups: [1], bindings: { y: { length: 32 } } });
        assertCounts(counts, { flops: 64, storeRequests: 1, groupSize: 32 });
        assert.deepEqual(
          counts.lines.map(({ line }) => line),
          [5],
        );
      });

      test('the deepest shaders that the front end takes fit the stack of WebAssembly', async () => {
        const long = await browser.count(kernel(`y[i] = x[i]${' + 1'.repeat(480)};`));
        assert.equal(long.flops, 480 * 256);
        const chain = Array.from({ length: 110 }, (_, index) => `if t == ${index} { v = 1; }`).join(' else ');
        await browser.profile(kernel(`var v = 0f; ${chain} y[i] = v;`));
        const nested = await browser.count(kernel(`y[i] = ${'(1 + '.repeat(55)}x[i]${')'.repeat(55)};`));
        assert.equal(nested.flops, 55 * 256);
      });

      test('a shader that the front end cannot read is still timed, with the reason', async () => {
        const spec = kernel(`y[i] = x[i]${' + 1'.repeat(505)};`);
        const { measurement, warnings } = await browser.profile(spec);
        assert.deepEqual([measurement.counts, measurement.samplesNs.length > 0], [undefined, true]);
        assert.match(warnings[0].message, /front end cannot read it \(line 1 is nested too deeply/);
      });
    }
  });
}
