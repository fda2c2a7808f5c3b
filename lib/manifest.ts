import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getPackageRoot } from './paths.ts';

export const readManifest = (): { version: string; description: string } =>
  JSON.parse(readFileSync(join(getPackageRoot(), 'package.json'), 'utf8'));
