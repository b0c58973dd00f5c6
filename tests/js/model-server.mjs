// Serves model files on loopback, in the manners of real servers. A file is its header, and then zeros.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable, pipeline } from 'node:stream';

const ZEROS = Buffer.alloc(2 ** 16);

function* bytesOf({ header }, start, end) {
  if (start < header.length) yield header.subarray(start, end);
  for (let at = Math.max(start, header.length); at < end; at += ZEROS.length)
    yield ZEROS.subarray(0, end - at);
}

function answer(manner, file, request, response) {
  if (manner !== 'no-cors') response.setHeader('Access-Control-Allow-Origin', '*');
  if (request.method === 'OPTIONS')
    return response.writeHead(204, { 'Access-Control-Allow-Headers': '*' }).end();
  if (manner === 'stalled') return;
  if (manner === 'moved')
    return response.writeHead(302, { Location: request.url.replace('moved', 'ranged') }).end();
  if (manner === 'gated' && request.headers.authorization !== 'Bearer open')
    return response.writeHead(401).end();
  if (!file) return response.writeHead(404).end('Not found');

  const asked = manner === 'whole' ? null : /bytes=(\d+)-(\d+)/.exec(request.headers.range);
  const start = asked && manner !== 'misplaced' ? Number(asked[1]) : 0;
  const end = Math.min(asked ? Number(asked[2]) + 1 : Infinity, file.fileBytes);
  if (asked && start >= end) return response.writeHead(416).end();
  const total = manner === 'sizeless' ? '*' : file.fileBytes;
  const range = asked && { 'Content-Range': `bytes ${start}-${end - 1}/${total}` };
  response.writeHead(asked ? 206 : 200, { ...range, 'Content-Length': end - start });
  if (manner === 'broken') return response.write(file.header.subarray(0, 1000), () => response.destroy());
  pipeline(Readable.from(bytesOf(file, start, end)), response, () => {});
}

/** `files` maps names to `{ header, fileBytes }`. Each request is kept with its range and the bytes that were sent. */
export async function serveModels(files) {
  const requests = [];
  const server = createServer((request, response) => {
    const [, manner, name] = request.url.split('/').map(decodeURIComponent);
    const { socket } = request;
    const before = socket.bytesWritten;
    const sent = once(response, 'close').then(() => socket.bytesWritten - before);
    requests.push({ manner, range: request.headers.range, key: request.headers['x-key'], sent });
    answer(manner, files[name], request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    requests,
    url: (manner, name) => `http://127.0.0.1:${server.address().port}/${manner}/${encodeURIComponent(name)}`,
    close: () => server.close().closeAllConnections(),
  };
}
