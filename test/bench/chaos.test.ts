import * as fc from 'fast-check';
import { searchForSecrets } from '../../bench/chaos/markers.ts';

const ENCODINGS = [
  (text) => text,
  encodeURIComponent,
  JSON.stringify,
  btoa,
  (text) => encodeURIComponent(btoa(text)),
  ...['base64url', 'hex'].map((name) => (text) => Buffer.from(text).toString(name)),
];

test('the search finds a marker in any text and encoding, and no other marker', async () => {
  const secret = fc.uint8Array({ minLength: 24, maxLength: 32 }).map((bytes) => Buffer.from(bytes).toString('base64'));
  await fc.assert(
    fc.property(secret, fc.string(), fc.string(), fc.constantFrom(...ENCODINGS), (value, before, after, encode) => {
      const artifacts = { 'a log': Buffer.from(`control ${encode(before + value + after)}`) };
      const markers = Object.entries({ key: value, other: 'a-marker-that-is-nowhere' });
      expect(searchForSecrets(artifacts, markers, ['control'])).toEqual([
        expect.stringMatching(/^the key is in a log/),
      ]);
    }),
  );
});

test('an artifact without a control is an error', () => {
  expect(searchForSecrets({ 'a dump': Buffer.from('Permission denied') }, [], ['control'])).toEqual([
    'no control was found in a dump',
  ]);
});
