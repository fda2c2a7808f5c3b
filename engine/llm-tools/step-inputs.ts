import { formatPlaceholder, PLACEHOLDER_PATTERN, type ProofStep } from '../../contracts/proof.ts';
import type { Input } from '../../contracts/surface.ts';
import { cookieCodec } from '../../http/codecs/cookie.ts';
import { getUnusedName, inferPathTemplate } from '../../http/path-template.ts';
import { substitutePlaceholders } from '../../http/placeholders.ts';
import { parseRequestTemplate } from '../../http/request-template.ts';

/** Returns `step` with its `encodedValues` encoded. The placeholders of captures stay. */
export function applyEncodedValues(step: ProofStep): ProofStep {
  const { encodedValues: _, ...encodedStep } = substitutePlaceholders(step, formatPlaceholder);
  return encodedStep;
}

/** Parses the query, body, headers and cookies of `step` into a request template. */
export function parseStepTemplate(step: ProofStep) {
  const encodedStep = applyEncodedValues(step);
  const { inputs, observed } = parseRequestTemplate(encodedStep);
  const headerInputs = encodedStep.headers.flatMap(([headerName, value]): Input[] => {
    const name = headerName.toLowerCase();
    if (name === 'cookie')
      return (cookieCodec.parse(value) ?? []).map((field) => ({
        position: 'cookie',
        name: field.name,
        value: field.value,
      }));
    return name === 'content-type' ? [] : [{ position: 'header', name, value }];
  });
  return { inputs: [...inputs, ...headerInputs], observed };
}

/** Returns the template of `pathname`. Ids, placeholders and the segment at `parameterIndex` become parameters. */
export function inferStepPathTemplate(pathname: string, parameterIndex = -1): string {
  const names: string[] = [];
  const segments = pathname.split('/').map((segment, index) => {
    const isParameter = index === parameterIndex || PLACEHOLDER_PATTERN.test(segment);
    return (isParameter ? '{id}' : inferPathTemplate(segment).template).replace('{id}', () => {
      names.push(getUnusedName('id', names));
      return `{${names.at(-1)}}`;
    });
  });
  return segments.join('/');
}
