import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { load as parse } from 'js-yaml';
import { listCondaPackages } from '../../../bin/launcher/environment.js';
import { getPackageRoot } from '../../../lib/paths.ts';

const file = readFileSync(join(getPackageRoot(), 'environment.yml'), 'utf8');

test('the launcher reads environment.yml as a YAML parser does, with the sandbox’s programs on Linux only', () => {
  const expected = parse(file).dependencies.map((entry) => entry['sel(linux)'] ?? entry);
  expect(listCondaPackages(file, 'linux')).toEqual(expected);
  expect(listCondaPackages(file, 'darwin')).toEqual(
    expected.filter((name) => !/^(bubblewrap|osv-scanner)\b/.test(name)),
  );
});

test('a BOM, CRLF, blank lines and comments change nothing', async () => {
  const lines = file.split('\n');
  const lineEnding = fc.constantFrom('\n', '\r\n', '  \n', '\n\n', ' # remark\n', '\n  # - retired\n');
  const lineEndings = fc.array(lineEnding, { minLength: lines.length, maxLength: lines.length });
  await fc.assert(
    fc.property(fc.constantFrom('', '\uFEFF'), lineEndings, (bom, chosenEndings) => {
      const saved = bom + lines.map((line, index) => line + chosenEndings[index]).join('');
      expect(listCondaPackages(saved, 'linux')).toEqual(listCondaPackages(file, 'linux'));
    }),
    { seed: 1 },
  );
});
