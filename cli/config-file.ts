import { existsSync, readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { boolCoreTag, FAILSAFE_SCHEMA, loadAll, nullCoreTag, type YAMLException } from 'js-yaml';
import { ConfigFile } from '../contracts/config-file.ts';
import { describeZodIssue, formatZodError, getErrorMessage } from '../lib/errors.ts';
import { tryParseJsonObject } from '../lib/json.ts';

export const isUrl = (text: string) => /^https?:\/\//i.test(text);

function expandVariables(key: string, text: string, variables: NodeJS.ProcessEnv): string {
  // Otherwise `${NAME:-default}` or `${{ secrets.NAME }}` would become the password.
  if (/^\$\{(?!\w+\}).*\}$/s.test(text)) throw new Error(`${key}: a variable must have the form \${NAME}`);
  return text.replace(/\$\{(\w+)\}/g, (_match, name) => {
    const value = variables[name];
    if (!value) throw new Error(`the variable ${name} is not set`);
    return value;
  });
}

/** Has no number type, since a password such as 007 or 1e3 must stay a string. */
const YAML_SCHEMA = FAILSAFE_SCHEMA.withTags(nullCoreTag, boolCoreTag);

function parseYaml(text: string): unknown[] {
  try {
    return loadAll(text, { schema: YAML_SCHEMA });
  } catch (error) {
    const { mark, reason } = error as YAMLException;
    // The parser's own message quotes the line, and some reasons a word of it, which may be a password.
    throw new Error(`line ${(mark?.line ?? 0) + 1} is not valid JSON or YAML (${/^[\w ,;]*\w/.exec(reason)?.[0]})`);
  }
}

/** `text` is the path of Playwright's file, or its content from a variable. */
function loadStorageState(text: string, directory: string): unknown {
  const isInline = /^\s*\{/.test(text);
  const path = resolve(directory, text);
  // The text is not quoted, since it may be a session cookie instead of a path.
  if (!isInline && !existsSync(path))
    throw new Error('storageState: it is neither JSON nor the path of an existing file');
  const state = tryParseJsonObject(isInline ? text : new TextDecoder().decode(readFileSync(path)));
  if (!state) throw new Error(`storageState: ${isInline ? 'its text' : path} is not valid JSON in UTF-8`);
  return state;
}

/** Parses YAML or JSON. `variables` are expanded after parsing, so that no value can change the structure. */
export function parseConfigFile(text: string, variables: NodeJS.ProcessEnv, directory = '.'): ConfigFile {
  const [document, secondDocument] = parseYaml(text);
  if (secondDocument) throw new Error('it contains more than one YAML document');
  // A set, so that a node with several aliases is expanded once.
  const nodes = new Set([document ?? {}]);
  for (const node of nodes) {
    for (const [key, value] of typeof node === 'object' ? Object.entries(node) : []) {
      if (typeof value === 'string') {
        const expanded = expandVariables(key, value, variables);
        Reflect.set(node, key, key === 'storageState' ? loadStorageState(expanded, directory) : expanded);
      } else if (value) nodes.add(value);
    }
  }
  const parsed = ConfigFile.safeParse(document ?? {}, { error: describeZodIssue });
  if (!parsed.success) throw new Error(formatZodError(parsed.error));
  return parsed.data;
}

/** Paths in the file are relative to the file. */
export async function readConfigFile(file: string): Promise<ConfigFile> {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
    const config = parseConfigFile(text, process.env, dirname(file));
    const source = config.source && resolve(dirname(file), config.source);
    if (source && !statSync(source, { throwIfNoEntry: false })?.isDirectory())
      throw new Error(`source: ${source} is not a directory`);
    return {
      ...config,
      source,
      schemas: config.schemas?.map((schema) => (isUrl(schema) ? schema : resolve(dirname(file), schema))),
    };
  } catch (error) {
    throw new Error(`Cannot use ${file}: ${getErrorMessage(error)}`);
  }
}
