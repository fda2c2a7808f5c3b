import type { GraphqlModel } from './graphql-model.ts';

const NAME = /^[_a-z]\w{0,199}$/i;
const TOKEN_FIELD = /token|jwt|^(key|access)$/i;
const ERROR_FIELD = /errors?$/i;
/** Fields that wrap a login's token, as opposed to those that lead to the user's other data. */
const WRAPPER_FIELD = /token|auth|session|credential|^(data|result|payload|user|viewer|me)$/i;
const MAX_DEPTH = 3;
const MAX_BRANCHES = 8;

/**
 * Returns the selections that read the token and the error messages from a login mutation's result, including those in
 * nested objects and in the members of a union.
 */
export function listLoginSelections(model: GraphqlModel, typeName: string, depth = 1, isError = false): string[] {
  const type = model.types.get(typeName);
  if (!type || depth > MAX_DEPTH) return [];
  const wrapSelections = (prefix: string, selections: string[]) =>
    selections.length > 0 ? [`${prefix} { ${selections.join(' ')} }`] : [];
  const fields = type.fields.filter(
    ({ name, args }) =>
      NAME.test(name) &&
      args.length === 0 &&
      (isError ? name === 'message' : TOKEN_FIELD.test(name) || WRAPPER_FIELD.test(name) || ERROR_FIELD.test(name)),
  );
  const fieldSelections = fields.slice(0, MAX_BRANCHES).flatMap(({ name, type: fieldType }) => {
    const fieldTypeName = fieldType.replace(/[[\]!]/g, '');
    if (model.types.get(fieldTypeName)?.kind !== 'composite') return isError || TOKEN_FIELD.test(name) ? [name] : [];
    if (fieldType.startsWith('[') && !ERROR_FIELD.test(name)) return [];
    return wrapSelections(name, listLoginSelections(model, fieldTypeName, depth + 1, ERROR_FIELD.test(name)));
  });
  const memberSelections = (isError ? [] : (type.members ?? []))
    .filter((member) => NAME.test(member) && !model.types.get(member)?.members?.length)
    .slice(0, MAX_BRANCHES)
    .flatMap((member) => wrapSelections(`... on ${member}`, listLoginSelections(model, member, depth)));
  return [...fieldSelections, ...memberSelections];
}
