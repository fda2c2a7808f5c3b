import { setImmediate as tick } from 'node:timers/promises';
import { createCsrfTokenLock } from '../../../engine/proof/csrf-token-lock.ts';

const csrfFetchStep = {
  role: 'alice',
  url: 'https://shop.example/form',
  method: 'GET',
  captures: [{ name: 'token', from: 'field', key: 't' }],
};

/** Returns how many of five replays run concurrently after the form has returned `tokens`. */
async function measureConcurrency(tokens) {
  const withCsrfTokenLock = createCsrfTokenLock();
  let [runningCount, maxConcurrency] = [0, 0];
  const replay = (token) => {
    const values = new Map();
    return withCsrfTokenLock([csrfFetchStep], values, async () => {
      maxConcurrency = Math.max(maxConcurrency, ++runningCount);
      values.set('token', await tick(token));
      runningCount--;
    });
  };
  for (const token of tokens) await replay(token);
  await Promise.all(Array.from({ length: 5 }, () => replay(tokens.at(-1))));
  return maxConcurrency;
}

test.each([
  ['is not known yet', 'a', 1],
  ['is new on every request', 'abcdef', 1],
  ['has changed once', 'aaaabbbbbb', 1],
  ['is stable across uses', 'aaaa', 5],
])('with a token that %s (%s), %i replays run concurrently', async (_, tokens, expectedConcurrency) => {
  expect(await measureConcurrency([...tokens])).toBe(expectedConcurrency);
});
