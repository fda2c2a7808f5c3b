import { isGraphqlQueryPath } from '../../http/endpoint-key.ts';
import { listInnerInputs } from '../../http/insertion-points.ts';
import type { InsertionPoint } from './insertion-point.ts';
import type { Target } from './target.ts';

const FILE_PARAMETER_PATTERN =
  /file|path|page|doc|template|dir|folder|include|load|view|img|image|lang|theme|attach|src|resource/i;
const FILE_ERROR_PATTERN =
  /no such file|ENOENT|FileNotFound|NoSuchFile|failed to open|could not find (?:file|a part)|file not found|MalformedURL|no protocol:/i;
const FILE_WRITE_PATTERN = /upload|save|write|delete|remove|create|rename|move|copy|export|backup/i;

/** Whether the input's name, its value or the response to an invalid value suggests a file path. */
export async function isLikelyFileParameter({ input, value, profileParameter }: InsertionPoint): Promise<boolean> {
  if (FILE_PARAMETER_PATTERN.test(input.name) || /[/\\]|^[^@]*\.[a-z]\w{1,4}$/i.test(value)) return true;
  return FILE_ERROR_PATTERN.test((await profileParameter()).markerProbe.response.text);
}

/** Counts the values inside an encoded input separately. A cookie or a header is no content of a file. */
const countSubmittedValues = ({ endpoint, inputs }: Pick<Target, 'endpoint' | 'inputs'>) =>
  inputs
    .filter(({ position }) => position !== 'cookie' && position !== 'header')
    .reduce((count, input) => count + Math.max(1, listInnerInputs(input, endpoint.recipe).length), 0);

/** Whether the endpoint might write or remove the file that it is given. A POST with one input has nothing to write. */
export const canOverwriteFile = ({ endpoint, endpoint: { method, path, recipe }, inputs, baseline }: Target) =>
  !['GET', 'POST'].includes(method) ||
  FILE_WRITE_PATTERN.test(`${path.replace(/\w*(?:uploads|exports|backups)\b/gi, '')} ${recipe.label ?? ''}`) ||
  (method === 'POST' &&
    !isGraphqlQueryPath(path) &&
    (countSubmittedValues({ endpoint, inputs }) > 1 ||
      baseline.response.status === 201 ||
      recipe.inputs.some(({ kind }) => kind === 'file')));

/**
 * Whether a nonexistent file name makes the request fail or changes its response. A handler that creates or truncates
 * the file accepts any name.
 */
export async function requiresExistingFile({ target, value, profileParameter }: InsertionPoint): Promise<boolean> {
  const { markerProbe, affectsResponse } = await profileParameter();
  if (markerProbe.response.status === 404 || FILE_ERROR_PATTERN.test(markerProbe.response.text)) return true;
  return affectsResponse && value !== '' && target.baseline.response.status < 400 && !target.isWrite;
}
