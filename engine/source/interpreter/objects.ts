import type { ClassNode, IrNode, IrParameter } from '../syntax/ir.ts';
import { readAnyItem, readItem } from './collections.ts';
import { foldStringOperation } from './constants.ts';
import { getInputMember, REQUEST, resolveExternalValue } from './inputs.ts';
import {
  createBindings,
  createLexicalScope,
  type Evaluate,
  getCodeSite,
  type InterpreterState,
  type StackFrame,
  writeBinding,
} from './state.ts';
import { readStoredValue } from './stores.ts';
import {
  type AbstractValue,
  type Closure,
  type CodeSite,
  getOwnMember,
  isPlainContainer,
  UNKNOWN,
  widenValue,
} from './values.ts';

/** A frame in which to evaluate a function's or a class's annotations and defaults. */
export const createDefinitionFrame = ({ unit, scope, outerSymbol }: Closure<unknown>): StackFrame => ({
  unit,
  scope,
  symbol: outerSymbol,
  hasExited: false,
});

/** Returns a class, followed by all its base classes. */
export function getClassHierarchy(value: AbstractValue | undefined): AbstractValue[] {
  const hierarchy = new Set(value ? [value] : []);
  for (const classValue of hierarchy) for (const base of classValue.class?.bases ?? []) hierarchy.add(base);
  return [...hierarchy];
}

export const getClassFields = (value?: AbstractValue): IrParameter[] =>
  getClassHierarchy(value).flatMap((classValue) => classValue.class?.node.fields ?? []);

/** Members, classes and instances. */
export function createObjectModel(
  state: InterpreterState,
  evaluate: Evaluate,
  loadSubmodule: (module: string, name: string) => AbstractValue | undefined,
) {
  /** Fields whose initializer is being evaluated, since one may refer to itself. */
  const pendingFields = new Set<IrParameter>();

  function createInstance(type: AbstractValue): AbstractValue {
    if (type.class) return { instanceOf: type, members: createBindings(state) };
    return type.path ? { path: `${type.path}()` } : UNKNOWN;
  }

  function defineClass(node: ClassNode, frame: StackFrame): AbstractValue {
    const { unit, scope } = frame;
    const bases = node.bases.map((base) => evaluate(base, frame));
    // In Java a class's constants are in scope without its name.
    const classScope = unit.language === 'java' ? createLexicalScope(state, scope) : scope;
    const members = createBindings(state);
    const value: AbstractValue = { class: { node, unit, scope: classScope, outerSymbol: node.name, bases }, members };
    if (classScope !== scope) {
      classScope.map.set(node.name, value);
      for (const { name, initializer } of node.fields)
        if (initializer) classScope.map.set(name, evaluate(initializer, { ...frame, scope: classScope }));
    }
    for (const method of node.methods) {
      const fn = { node: method, unit, scope: classScope, outerSymbol: node.name, self: createInstance(value) };
      members.map.set(method.name, { fn });
      if (!frame.symbol && !state.context.requestStartTick) state.topLevelFunctions.push(fn);
    }
    return value;
  }

  function evaluateField(owner: NonNullable<AbstractValue['class']>, field: IrParameter): AbstractValue {
    if (pendingFields.has(field)) return UNKNOWN;
    pendingFields.add(field);
    try {
      const frame = createDefinitionFrame(owner);
      const initialValue = field.initializer ? widenValue(evaluate(field.initializer, frame)) : UNKNOWN;
      return initialValue === UNKNOWN && field.type ? createInstance(evaluate(field.type, frame)) : initialValue;
    } finally {
      pendingFields.delete(field);
    }
  }

  function findInheritedMember(object: AbstractValue, key: string, site: CodeSite): AbstractValue | undefined {
    const hierarchy = getClassHierarchy(object.instanceOf ?? object);
    for (const classValue of hierarchy) {
      const memberValue = getOwnMember(classValue, key);
      if (memberValue) return memberValue;
      const field = classValue.class?.node.fields.find(({ name }) => name === key);
      if (!field || !classValue.class) continue;
      const value = evaluateField(classValue.class, field);
      if (value === UNKNOWN) break;
      if (object.members) writeBinding(state, object.members, key, value);
      return value;
    }
    const base = hierarchy.find((classValue) => classValue.path)?.path;
    if (key === 'request' && base) return REQUEST;
    return base ? resolveExternalValue(state, `${base}${object.instanceOf ? '()' : ''}.${key}`, site) : undefined;
  }

  function evaluateMember(
    object: AbstractValue,
    key: string | undefined,
    node: IrNode,
    frame: StackFrame,
  ): AbstractValue {
    const site = getCodeSite(frame, node);
    if (key === undefined) return readAnyItem(object);
    const length = key === 'length' && foldStringOperation(key, object.exact);
    if (length) return length;
    // A function that names a PHP global may assign it.
    const { globals } = state.context;
    const globalValue = object.members === globals && globals.map.get(key);
    if (globalValue && globalValue.exact !== undefined) writeBinding(state, globals, key, widenValue(globalValue));
    const memberValue = isPlainContainer(object)
      ? readItem(state, object, key)
      : (getOwnMember(object, key) ??
        (object.class || object.instanceOf ? findInheritedMember(object, key, site) : undefined));
    if (memberValue?.fn && !object.module) return { ...memberValue, self: object };
    // Other code may change the members of a module or an instance.
    if (memberValue) return isPlainContainer(object) ? memberValue : widenValue(memberValue);
    const storedValue = object.path && readStoredValue(state, `${object.path}.${key}`);
    if (storedValue) return storedValue;
    const childModule = object.module && frame.unit.language === 'python' && loadSubmodule(object.module, key);
    if (childModule) return childModule;
    if (key === 'default' && frame.unit.language === 'javascript' && !object.taints) return object;
    if (object.taints) return getInputMember(state, object, key, site);
    const value = resolveExternalValue(state, `${object.path ?? ''}.${key}`, site);
    return object.producedBy && value !== REQUEST ? { ...value, self: object } : value;
  }

  return { createInstance, defineClass, evaluateMember };
}
