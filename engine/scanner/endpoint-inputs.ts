import type { EndpointSpec } from '../../contracts/surface.ts';
import type { InputOverride } from '../analysis/request-builder.ts';

export const getProbedInputs = ({ recipe }: EndpointSpec) => recipe.inputs.filter(({ kind }) => kind === undefined);

/** Returns overrides that set the endpoint's inputs to `values`, which were observed on a role's pages. */
export const buildObservedOverrides = (
  { recipe }: EndpointSpec,
  values: Record<string, string> = {},
): InputOverride[] =>
  recipe.inputs
    .filter(({ name, kind, value }) => !kind && Object.hasOwn(values, name) && values[name] !== String(value))
    .map((input) => {
      const value = values[input.name] ?? '';
      return { input, value: typeof input.value === 'number' && /^\d{1,15}$/.test(value) ? Number(value) : value };
    });
