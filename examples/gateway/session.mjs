// An ordinary Redis client gets field TTLs on Redis 6.2 by connecting to the gateway.
//
//   hfexpire --redis redis://127.0.0.1:6379 --gateway 127.0.0.1:6380
//   node examples/gateway/session.mjs redis://127.0.0.1:6380
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'redis';

const client = await createClient({ url: process.argv[2] ?? 'redis://127.0.0.1:6380' }).connect();

const [, , before] = await client
  .multi()
  .hSet('session:42', { lang: 'en', token: 's3cret' })
  .hpExpire('session:42', 'token', 200) // or: PEXPIRE @session:42@token 200
  .hKeys('session:42')
  .exec();
console.log(`before: ${before}`);

await sleep(250);
console.log(`after: ${await client.hKeys('session:42')}`);

await client.quit();
