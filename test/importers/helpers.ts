import { readFileSync } from 'node:fs';
import { importSchema } from '../../importers/index.ts';

export const origin = 'https://app.example.com';
export const readSampleFile = (name) => readFileSync(new URL(`samples/${name}`, import.meta.url), 'utf8');
export const importTestSchema = (schema) =>
  importSchema(typeof schema === 'string' ? schema : JSON.stringify(schema), { origin });

/** `{ 'GET /a': { 'query q': 'value' } }` */
export const getInputsByEndpoint = ({ endpoints }) =>
  Object.fromEntries(
    endpoints.map(({ method, path, recipe }) => [
      `${method} ${path}`,
      Object.fromEntries(recipe.inputs.map(({ position, name, value }) => [`${position} ${name}`, value])),
    ]),
  );
