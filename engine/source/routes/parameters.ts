import type { InputPosition } from '../../../contracts/surface.ts';
import { getPathParameterNames } from '../../../http/path-template.ts';
import { createInputValue, REQUEST } from '../interpreter/inputs.ts';
import type { Interpreter } from '../interpreter/interpreter.ts';
import { getClassFields } from '../interpreter/objects.ts';
import { createBindings } from '../interpreter/state.ts';
import { type AbstractValue, type Closure, type CodeSite, UNKNOWN } from '../interpreter/values.ts';
import type { IrNode } from '../syntax/ir.ts';
import { getTypedParameters, normalizeRouteTemplate } from './paths.ts';

export const getHandlerSite = ({ unit, node }: Closure): CodeSite => ({ unit, node, symbol: node.name });

/** Whether the framework converts the input to a non-string type before it calls the handler. */
export const isCoercedType = ({ unit }: Closure<unknown>, type: IrNode | undefined) =>
  !!type &&
  unit.language === 'python' &&
  /^(Optional\[|Annotated\[)?(int|float|bool|(uuid\.)?UUID|date|Literal)/.test(unit.text.slice(type.start, type.end));

/** Creates the argument for a parameter whose `type` is a class in the repository. Each field is an input. */
export function createModelInput(
  { state }: Interpreter,
  type: AbstractValue,
  position: InputPosition,
  site: CodeSite,
): AbstractValue {
  const fields = getClassFields(type).filter(({ name }) => !/^([A-Z_]+|_.*|model_config|serialVersionUID)$/.test(name));
  const members = fields.map(({ name, type: fieldType }): [string, AbstractValue] => {
    const value = createInputValue(state, position, name, site);
    return [name, type.class && isCoercedType(type.class, fieldType) ? UNKNOWN : value];
  });
  return { instanceOf: type, members: createBindings(state, members) };
}

/** Flask and Django pass path parameters as named arguments, and Django also passes the request. */
export const invokePythonHandler = (
  interpreter: Interpreter,
  handler: AbstractValue,
  path: string,
  extraInputs: [string, InputPosition][] = [],
): AbstractValue => {
  if (!handler.fn) return UNKNOWN;
  const site = getHandlerSite(handler.fn);
  const typedNames = getTypedParameters(path);
  const pathInputs = getPathParameterNames(normalizeRouteTemplate(path)).map((name): [string, InputPosition] => [
    name,
    'path',
  ]);
  const namedArguments = [...pathInputs, ...extraInputs].map(([name, position]): [string, AbstractValue] => [
    name,
    typedNames.includes(name)
      ? UNKNOWN
      : createInputValue(interpreter.state, position, position === 'json' ? null : name, site),
  ]);
  return interpreter.invokeFunction(handler, [], new Map([...namedArguments, ['request', REQUEST]]));
};

/** Returns the method `name` of the class-based `view`, bound to an instance. */
export function getViewMethod(
  { createInstance, evaluateMember, state }: Interpreter,
  view: AbstractValue,
  name: string,
): AbstractValue | undefined {
  if (!view.class) return undefined;
  const frame = { unit: view.class.unit, scope: createBindings(state), symbol: '', hasExited: false };
  const method = evaluateMember(createInstance(view), name, view.class.node, frame);
  return method.fn && method;
}
