import { BRACKETED_KEY, type Codec, type Field, groupRepeatedFields, mergeEntries, stringifyValue } from './codec.ts';

export const DEFAULT_BOUNDARY = 'AssayFormBoundary7d41c9';

const NAME_PARAMETER = /(?<=;\s?name=)(?:"[^"\r\n]*"|[^;\s"]+)/i;
const FILE_NAME_PARAMETER = /(?<=;\s?filename=)(?:"(?:[^"\\\r\n]|\\.)*"|[^;\s"]+)/i;

const unquote = (text: string) => text.replace(/^"(.*)"$/s, '$1');
const quoteName = (text: string) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
/** Servers unescape a backslash in a file name, and most leave `%22` as it is. */
const quoteFileName = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replace(/[\r\n]/g, encodeURIComponent)}"`;

function parseParts(document: string) {
  const boundary = /^--([^\r\n]{1,70})\r\n/.exec(document)?.[1];
  const texts = `\r\n${document}`.split(`\r\n--${boundary}`).slice(1);
  const epilogue = texts.pop();
  if (!boundary || !epilogue?.startsWith('--')) return undefined;
  const parts = texts.map((text) => {
    const [head = '', value = ''] = text.split(/\r\n\r\n(.*)/s);
    const [name, fileName] = [NAME_PARAMETER, FILE_NAME_PARAMETER].map((pattern) => pattern.exec(head)?.[0]);
    return {
      text,
      head,
      value,
      name: name && unquote(name).replace(/%(22|0D|0A)/g, decodeURIComponent),
      fileName: fileName && unquote(fileName).replace(/\\(["\\])/g, '$1'),
    };
  });
  return { boundary, parts, epilogue };
}

function createPartHead({ name, fileName }: Field) {
  const fileHeaders = fileName === undefined ? '' : `; filename=${quoteFileName(fileName)}\r\nContent-Type: text/plain`;
  return `\r\nContent-Disposition: form-data; name=${quoteName(name)}${fileHeaders}`;
}

/** `multipart/form-data`. The boundary is the document's first line. */
export const multipartCodec: Codec = {
  name: 'multipart',
  parse(text) {
    const fields = parseParts(text)?.parts.flatMap(({ name, value, fileName }) =>
      name === undefined ? [] : { name, value, ...(fileName !== undefined && { fileName }) },
    );
    return fields && groupRepeatedFields(fields);
  },
  serialize(fields, observed = '') {
    const { boundary = DEFAULT_BOUNDARY, parts = [], epilogue = '--\r\n' } = parseParts(observed) ?? {};
    const firstParts = new Map(parts.toReversed().map((part) => [part.name, part]));
    const texts = mergeEntries(parts, fields, (field, item, part) => {
      const { name, key, fileName } = field;
      let head = part?.head ?? createPartHead(field);
      if (part && part === firstParts.get(name) && fileName !== undefined && fileName !== part.fileName)
        head = head.replace(FILE_NAME_PARAMETER, () => quoteFileName(fileName));
      if (key !== undefined)
        head = head.replace(NAME_PARAMETER, () => quoteName(name.replace(BRACKETED_KEY, () => key)));
      return [`${head}\r\n\r\n${stringifyValue(item)}`];
    });
    return [...texts, epilogue].map((text) => `--${boundary}${text}`).join('\r\n');
  },
  encode: (text) => text,
  shellEncoder: 'printf %s "$1"',
};
