import { createFixedWindowRateLimiter } from '../../api/guards.ts';

test('a caller over the limit waits until its own window ends, and then its count resets', () => {
  let time = 0;
  const countRequest = createFixedWindowRateLimiter(2, () => time);
  expect(['a', 'a', 'a'].map(countRequest)).toEqual([0, 0, 60]);
  time = 59_500;
  expect(['a', 'b', 'b'].map(countRequest)).toEqual([1, 0, 0]);
  time = 60_000;
  expect(['a', 'b'].map(countRequest)).toEqual([0, 60]);
});
