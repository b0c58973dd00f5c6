// Exports and saved profiles: from the package in Node and in a browser, and from the command line.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { exportReport, listProfiles, readReport, saveProfile } from '../../dist/index.js';
import { BROWSERS, cli, launch, packageIn, scratch } from './harness.mjs';
import { MARKUP, overlappingLabels, seriousFindings, withMarkup } from './page.mjs';

const EXAMPLE = 'www/example.json';
const FORMATS = ['json', 'csv', 'markdown', 'svg', 'html'];
const example = await readReport(readFileSync(EXAMPLE, 'utf8'));
const inScratch = scratch();

test('JSON opens again as the same report, and CSV has its figures as plain numbers', async () => {
  assert.deepEqual(await readReport(await exportReport(example, 'json')), example);
  const [titles, ...rows] = (await exportReport(example, 'CSV')).trimEnd().split('\r\n');
  assert.equal(rows.length, example.measurements.length + example.skipped.length);
  const cells = rows.find((row) => row.startsWith('bandwidth/read,')).split(',');
  const { gbps } = example.analysis.cases.find(({ id }) => id === 'bandwidth/read');
  assert.equal(Number(cells[titles.split(',').indexOf('gbps')]), gbps);
});

test('formulas stay text in CSV, and markup in Markdown', async () => {
  const report = withMarkup(example);
  report.environment.description = '=1+1';
  report.skipped.push({ id: '@SUM(A1)', code: 'unsupported', message: '-1\n+2' });
  assert.match(await exportReport(report, 'csv'), /^'@SUM\(A1\),skipped,+'-1 \+2,'=1\+1,false,/m);
  assert.doesNotMatch(await exportReport(report, 'markdown'), /[^\\]</);
});

test('what cannot be exported is refused with the cause', async () => {
  await assert.rejects(exportReport(example, 'pdf'), { code: 'bad-input', message: /json, csv.*not pdf/ });
  await assert.rejects(exportReport({ ...example, measurements: [] }, 'svg'), { message: /no chart/ });
  await assert.rejects(exportReport({ ...example, measurements: [], skipped: [] }, 'csv'), {
    message: /no timed case/,
  });
  for (const format of FORMATS) await assert.rejects(exportReport({}, format), { code: 'bad-report' });
});

test('reports with absurd figures or missing cases still draw', async () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % (2 ** 31 - 1)) % limit;
  const extreme = () => [0, 1e-6, 1, 1e18][below(4)];
  const changes = [
    (each) => (each.flops = extreme()),
    (each) => (each.bytes = extreme()),
    (each) => (each.workingSetBytes = Math.floor(extreme())),
    (each) => (each.samplesNs = [extreme()]),
    (each) => (each.check.status = 'failed'),
  ];
  for (let round = 0; round < 20; round++) {
    const report = structuredClone(example);
    report.measurements = report.measurements.filter((_, index) => index < 2 || below(3) === 0);
    for (const each of report.measurements) if (below(3) === 0) changes[below(changes.length)](each);
    for (const { error } of report.encodings) if (below(8) === 0) error.productError = extreme();
    const [flaw] = /.{0,80}(NaN|Infinity|undefined).{0,40}/.exec(await exportReport(report, 'html')) ?? [];
    assert.equal(flaw, undefined, `round ${round}`);
  }
});

test('HTML and SVG open from disk and fetch nothing, with labels apart and markup as text', async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  let requests;
  page.on('request', (request) => requests.push(request.url()));
  for (const format of ['svg', 'html']) {
    for (const report of [withMarkup(example), example]) {
      const url = pathToFileURL(inScratch(`${report === example}.${format}`));
      writeFileSync(url, await exportReport(report, format));
      requests = [];
      await page.goto(url.href);
      assert.deepEqual(requests, [url.href]);
      assert.equal((await page.$$('parsererror, script, .injected')).length, 0);
      assert.equal((await page.$$('svg .labels')).length, 3);
      const text = await page.$eval(':root', (root) => root.textContent);
      assert.equal(text.includes(MARKUP), report !== example);
      assert.deepEqual(await page.evaluate(overlappingLabels, 'svg'), []);
    }
  }
  assert.deepEqual(await seriousFindings(page), []);
  assert.doesNotMatch(await exportReport(example, 'svg'), /var\(|NaN/);
});

test('show prints or saves each format, as the package gives it', async () => {
  const printed = await cli(['show', EXAMPLE, '--format', 'Markdown']);
  assert.equal(printed.stdout, await exportReport(example, 'markdown'));
  for (const [name, format] of [
    ['a.CSV', 'csv'],
    ['a.svg', 'svg'],
    ['a.html', 'html'],
    ['a.txt', 'json'],
  ]) {
    assert.equal((await cli(['show', EXAMPLE, '--out', inScratch(name)])).status, 0);
    const [text, expected] = [readFileSync(inScratch(name), 'utf8'), await exportReport(example, format)];
    if (format === 'json') assert.deepEqual(JSON.parse(text), JSON.parse(expected));
    else assert.ok(text === expected, name);
  }
  const refused = await cli(['show', EXAMPLE, '--format', 'pdf']);
  assert.deepEqual([refused.status, /markdown/.test(refused.stderr)], [2, true]);
});

const withProfilesIn = (folder) => ({ env: { ...process.env, RIDGEPOINT_PROFILES: folder } });

test('the command line saves, lists, loads and deletes profiles as plain files', async () => {
  const folder = inScratch('profiles');
  const profiles = (...args) => cli(['profiles', ...args], withProfilesIn(folder));
  assert.match((await profiles()).stdout, /No profiles/);
  for (const name of ['Base', 'base', '../50% a:b', 'nul'])
    assert.equal((await profiles('save', name, EXAMPLE)).status, 0);
  assert.deepEqual(readdirSync(folder).sort(), ['%2e.%2f50%25 a%3ab.json', '%6eul.json', 'Base.json']);

  writeFileSync(`${folder}/torn.json`, '{"schemaVersion":');
  const listed = await profiles('list', '--json');
  assert.match(listed.stderr, /torn\.json.*cut off/);
  assert.deepEqual(
    JSON.parse(listed.stdout)
      .map(({ name }) => name)
      .sort(),
    ['../50% a:b', 'Base', 'nul'],
  );
  assert.ok((await profiles()).stdout.includes(example.environment.description));

  assert.deepEqual(JSON.parse((await profiles('load', 'BASE', '--json')).stdout), example);
  assert.equal((await profiles('delete', 'base')).status, 0);
  const gone = await profiles('load', 'base');
  assert.deepEqual([gone.status, /No profile is named/.test(gone.stderr)], [2, true]);
});

test('--save keeps a run, and a folder that cannot be written costs only a warning', async () => {
  const run = (folder) =>
    cli(['device', '--only', 'launch/dispatch', '--json', '--save', 'run'], withProfilesIn(folder));
  const kept = await run(inScratch('kept'));
  assert.deepEqual(JSON.parse(readFileSync(inScratch('kept/run.json'), 'utf8')), JSON.parse(kept.stdout));
  const { status, stdout, stderr } = await run(inScratch('kept/run.json/below'));
  assert.deepEqual([status, JSON.parse(stdout).complete], [0, true]);
  assert.match(stderr, /warning: The profile “run” was not saved/);
});

test('where there is no IndexedDB, saving warns and listing says why', async () => {
  assert.equal((await saveProfile('a', example)).code, 'not-saved');
  await assert.rejects(listProfiles(), { code: 'store-failed' });
  for (const name of ['', ' ', 'a\nb', 'a'.repeat(73), 7])
    await assert.rejects(saveProfile(name, example), { code: 'bad-input' });
});

for (const name of BROWSERS) {
  test(`profiles last from page to page, and a full store keeps what it had: ${name}`, async () => {
    const { inPage, close } = await packageIn(name);
    after(close);
    const older = { ...example, createdAt: 5 };
    const save = (ridgepoint, ...args) => ridgepoint.saveProfile(...args);
    const list = (ridgepoint) => ridgepoint.listProfiles();
    const load = (ridgepoint, name) => ridgepoint.loadProfile(name);
    assert.equal(await inPage(save, 'Old', older), null);
    assert.equal(await inPage(save, 'new', example), null);
    const { kind, createdAt, version, environment } = example;
    const [newest, oldest] = await inPage(list);
    const device = { adapter: environment.description, browser: newest.browser, software: false };
    const about = { subject: newest.subject, conditions: example.analysis.conditions };
    assert.deepEqual(
      [newest, oldest.name],
      [{ name: 'new', kind, createdAt, version, ...device, ...about }, 'Old'],
    );
    assert.match(newest.subject, /^Roofs of 3\.\d\d TB\/s/);

    // The second of a save's two writes fails, so the first must be undone.
    const setUp = () => {
      const { put } = IDBObjectStore.prototype;
      IDBObjectStore.prototype.put = function (...args) {
        if (this.name === 'reports') return put.apply(this, args);
        this.transaction.abort();
        throw new DOMException('', 'QuotaExceededError');
      };
    };
    assert.match((await inPage({ setUp, run: save }, 'old', example)).message, /not saved.*is full/);
    assert.deepEqual(await inPage(load, 'OLD'), older);

    const remove = (ridgepoint) => ridgepoint.deleteProfile('old');
    assert.deepEqual(
      [await inPage(remove), await inPage(remove), await inPage(load, 'old')],
      [true, false, null],
    );
    const html = await inPage((ridgepoint, report) => ridgepoint.exportReport(report, 'html'), example);
    assert.equal(html.match(/class="labels"/g).length, 3);
  });
}
