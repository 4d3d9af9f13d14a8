// Uses the field-expiry calls of npm's redis and ioredis through the gateway.
import assert from 'node:assert/strict';
import { Redis } from 'ioredis';
import { createClient } from 'redis';

const port = Number(process.argv[2]);
const deadline = Date.now() + 600_000;

for (const RESP of [2, 3]) {
  const client = await createClient({ socket: { host: '127.0.0.1', port }, RESP }).connect();
  const key = `redis${RESP}`;
  assert.equal(await client.hSetEx(key, { a: '1', b: '2' }, { expiration: { type: 'PXAT', value: deadline } }), 1);
  assert.deepEqual(await client.hpExpireTime(key, ['a', 'x']), [deadline, -2]);
  assert.deepEqual(await client.multi().hExpire(key, 'a', 60, 'LT').hPersist(key, 'b').exec(), [[1], [1]]);
  assert.deepEqual(await client.hGetDel(key, 'b'), ['2']);
  assert.deepEqual({ ...(await client.hGetAll(key)) }, { a: '1' });
  await client.quit();
  console.log('redis', RESP);
}

const client = new Redis(port, '127.0.0.1');
await client.hset('ioredis', { a: '1', b: '2' });
assert.deepEqual(await client.hpexpireat('ioredis', deadline, 'NX', 'FIELDS', 2, 'a', 'x'), [1, -2]);
assert.deepEqual(await client.hexpire('ioredis', 0, 'FIELDS', 1, 'b'), [2]);
assert.deepEqual(await client.hgetall('ioredis'), { a: '1' });
await client.quit();
console.log('ioredis');
