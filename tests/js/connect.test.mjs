// Each browser here sends every request to a proxy that refuses it, so that, like a browser on another
// machine, it cannot reach the command line's loopback server.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { after, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import puppeteer from 'puppeteer-core';
import { choose } from '../../build/drive.mjs';
import { cli, scratch } from './harness.mjs';

const children = [];
after(async () => {
  const living = children.filter((child) => child.exitCode === null && child.signalCode === null);
  await Promise.all(living.map((child) => (process.kill(-child.pid, 'SIGKILL'), once(child, 'exit'))));
});
const path = scratch();

const refuser = createServer((_, response) => response.writeHead(403).end()).listen(0, '127.0.0.1');
await once(refuser, 'listening');
after(() => refuser.close().closeAllConnections());
const { port: proxy } = refuser.address();

const CHROMIUM = [
  '--headless',
  '--no-sandbox',
  '--no-first-run',
  '--disable-background-networking',
  '--enable-unsafe-webgpu',
  '--use-webgpu-adapter=swiftshader',
  `--proxy-server=127.0.0.1:${proxy}`,
  '--proxy-bypass-list=<-loopback>',
];
const FIREFOX = {
  'dom.webgpu.enabled': true,
  'gfx.webgpu.ignore-blocklist': true,
  'network.proxy.type': 1,
  'network.proxy.allow_hijacking_localhost': true,
  'network.proxy.http': '127.0.0.1',
  'network.proxy.http_port': proxy,
  'network.proxy.ssl': '127.0.0.1',
  'network.proxy.ssl_port': proxy,
};

/** Starts a program, and gives the address at the port that it announces. */
function start(program, args, announcement) {
  const child = spawn(program, args, { detached: true });
  children.push(child);
  return new Promise((resolve, reject) => {
    let said = '';
    const listen = (chunk) => {
      const [, port] = announcement.exec((said += chunk)) ?? [];
      if (port) resolve(`127.0.0.1:${port}`);
    };
    [child.stdout, child.stderr].forEach((stream) => stream.on('data', listen));
    child.on('error', reject).on('exit', () => reject(new Error(`${program} ended: ${said}`)));
  });
}

const LISTENING = /listening on ws:\/\/127\.0\.0\.1:(\d+)/;
const chromium = await start(
  choose('chromium').path,
  [...CHROMIUM, '--remote-debugging-port=0', `--user-data-dir=${path('chromium')}`, 'about:blank'],
  LISTENING,
);
const json = async (url, init) => (await fetch(url, init)).json();
const tabs = async () =>
  (await json(`http://${chromium}/json/list`)).filter(({ type }) => type === 'page').map(({ url }) => url);

test('with --parallel, a browser that hangs costs only its own result', async (t) => {
  // This browser's GPU never answers.
  const hung = await start(
    choose('chromium').path,
    [...CHROMIUM, '--remote-debugging-port=0', `--user-data-dir=${path('hung')}`, 'about:blank'],
    LISTENING,
  );
  const watcher = await puppeteer.connect({ browserURL: `http://${hung}` });
  t.after(() => watcher.disconnect());
  watcher.on('targetchanged', async (target) => {
    const hang = () => void (GPUBuffer.prototype.mapAsync = () => new Promise(() => {}));
    await (await target.page().catch(() => {}))?.evaluate(hang).catch(() => {});
  });
  const endpoints = [hung, chromium].flatMap((each) => ['--connect', each]);
  const flags = [
    '--parallel',
    '--stall-timeout',
    '20',
    '--only',
    'bandwidth/read',
    '--memory',
    '64MiB',
    '--json',
  ];
  const { status, stdout, stderr } = await cli([...endpoints, ...flags, '--out', path('parallel.json')]);
  assert.equal(status, 3, stderr);
  const { reports, failures } = JSON.parse(stdout);
  assert.deepEqual([reports.map((each) => each.memoryBudgetBytes), failures[0].endpoint], [[2 ** 26], hung]);
  assert.match(failures[0].message, /no progress for 20 s/);
  assert.match(
    stderr,
    new RegExp(`${chromium}: \\[1/1\\][^]*no progress`),
    'The second began before the first ended.',
  );
  assert.deepEqual(JSON.parse(readFileSync(path('parallel.2.json'), 'utf8')), reports[0]);
  assert.deepEqual(await tabs(), ['about:blank']);
});

test('several browsers give one table, and one that fails costs the others nothing', async () => {
  mkdirSync(path('firefox'));
  writeFileSync(
    path('firefox/user.js'),
    Object.entries(FIREFOX)
      .map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`)
      .join(''),
  );
  const firefox = await start(
    choose('firefox').path,
    ['--headless', '--profile', path('firefox'), '--remote-debugging-port=0'],
    LISTENING,
  );
  const endpoints = [chromium, `http://user:secret@127.0.0.1:${proxy}`, firefox].flatMap((each) => [
    '--connect',
    each,
  ]);
  const { status, stdout, stderr } = await cli([
    ...endpoints,
    '--only',
    'elementwise,cpu/matmul',
    '--json',
    '--out',
    path('run.json'),
  ]);
  assert.equal(status, 3, stderr);
  const { reports, merged, failures } = JSON.parse(stdout);
  assert.deepEqual(
    merged.devices.map(({ identity }) => identity.browser.split(' ')[0]),
    ['Chrome', 'Firefox'],
    stderr,
  );
  assert.deepEqual(
    merged.cases.flatMap(({ cells }) => cells.map(({ status }) => status)),
    Array(6).fill('passed'),
  );
  assert.match(failures[0].message, /not a DevTools, WebDriver or WebDriver BiDi endpoint/);
  assert.ok(!(stdout + stderr).includes('secret') && !existsSync(path('run.2.json')));
  assert.deepEqual(JSON.parse(readFileSync(path('run.3.json'), 'utf8')), reports[1]);

  // Both are still there, and take another client.
  const { webSocketDebuggerUrl } = await json(`http://${chromium}/json/version`);
  const again = await cli([
    'doctor',
    '--connect',
    webSocketDebuggerUrl,
    '--connect',
    `ws://${firefox}/session`,
  ]);
  assert.deepEqual([again.status, again.stdout.match(/Adapter/g).length], [0, 2], again.stdout);
  assert.deepEqual(await tabs(), ['about:blank']);
});

test('Ctrl-C closes our tab and leaves the browser', async () => {
  const child = spawn(process.execPath, ['dist/cli.js', '--connect', chromium]);
  await once(child.stderr, 'data');
  assert.equal((await tabs()).length, 2);
  child.kill('SIGINT');
  assert.deepEqual(await once(child, 'exit'), [130, null]);
  assert.deepEqual(await tabs(), ['about:blank']);
});

test("a WebDriver server's session is ended only if we began it", async () => {
  const driver = await start('chromedriver', ['--port=0'], /successfully on port (\d+)/);
  const capabilities = { 'goog:chromeOptions': { binary: choose('chromium').path, args: CHROMIUM } };
  writeFileSync(path('capabilities.json'), JSON.stringify(capabilities));
  const own = await cli([
    '--connect',
    driver,
    '--capabilities',
    path('capabilities.json'),
    '--only',
    'cpu/sum',
  ]);
  assert.equal(own.status, 0, own.stderr);
  assert.match(own.stdout, /CPU baseline/);
  assert.deepEqual((await json(`http://${driver}/sessions`)).value, []);

  const body = JSON.stringify({ capabilities: { alwaysMatch: { ...capabilities, webSocketUrl: true } } });
  const { value } = await json(`http://${driver}/session`, { method: 'POST', body });
  const session = `http://${driver}/session/${value.sessionId}`;
  const joined = await cli(['doctor', '--connect', value.capabilities.webSocketUrl]);
  assert.equal(joined.status, 0, joined.stdout);
  assert.equal((await json(`${session}/window/handles`)).value.length, 1);
  await json(session, { method: 'DELETE' });
});

test('a browser that goes away ends the run with 3, and so does its address afterwards', async () => {
  const child = spawn(process.execPath, ['dist/cli.js', '--connect', chromium]);
  await once(child.stderr, 'data');
  process.kill(-children[0].pid, 'SIGKILL');
  assert.deepEqual(await once(child, 'exit'), [3, null]);
  await delay(100);
  const gone = await cli(['--connect', chromium]);
  assert.deepEqual(
    [gone.status, /Cannot connect to .*ECONNREFUSED/.test(gone.stderr)],
    [3, true],
    gone.stderr,
  );
  for (const args of [
    ['--connect', 'ftp://127.0.0.1'],
    ['--connect', String(proxy)],
    ['--capabilities', 'package.json'],
  ])
    assert.equal((await cli(args)).status, 2);
});
