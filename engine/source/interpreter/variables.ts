// Reads and assigns variables and members.

import { isReassigned } from '../program/assignments.ts';
import { getDirectoryName } from '../program/program.ts';
import { EMPTY_NODE, type IrNode } from '../syntax/ir.ts';
import { getContainerKey, spliceList } from './collections.ts';
import { resolveExternalValue } from './inputs.ts';
import type { createObjectModel } from './objects.ts';
import {
  createListValue,
  type Evaluate,
  getCodeSite,
  type InterpreterState,
  type StackFrame,
  writeBinding,
} from './state.ts';
import { writeStoredValue } from './stores.ts';
import { type AbstractValue, type Bindings, isPlainContainer, type LexicalScope, widenValue } from './values.ts';

type NodeOfKind<Kind> = Extract<IrNode, { kind: Kind }>;

export function createVariableModel(
  state: InterpreterState,
  evaluate: Evaluate,
  objects: ReturnType<typeof createObjectModel>,
  autoloadClass: (name: string, frame: StackFrame) => AbstractValue | undefined,
) {
  function findDeclaringScope(name: string, { scope }: StackFrame): LexicalScope | undefined {
    let current: LexicalScope | undefined = scope;
    while (current && !current.map.has(name)) current = current.parent;
    return current;
  }

  function resolveName(node: NodeOfKind<'name'>, frame: StackFrame): AbstractValue {
    const { name } = node;
    const { language, path } = frame.unit;
    const scope = findDeclaringScope(name, frame);
    const local = scope?.map.get(name);
    // Another function may change a variable of an enclosing scope.
    if (local?.exact !== undefined && scope !== frame.scope && (name.startsWith('$') || isReassigned(frame.unit, name)))
      return widenValue(local);
    if (local) return local;
    if (frame.self && /^(\$?this|super|self)$/.test(name)) return frame.self;
    if (language === 'php') {
      // `$_SESSION` shares the bindings of the globals, for one request. Their keys cannot collide, since a variable's
      // starts with `$`.
      if (name === '$GLOBALS' || name === '$_SESSION') {
        state.eventCount++;
        return { members: state.context.globals };
      }
      if (name === '__DIR__' || name === '__FILE__')
        return { text: `/${name === '__DIR__' ? getDirectoryName(path) : path}` };
    }
    const globalValue =
      language === 'php' || language === 'java'
        ? (state.context.globals.map.get(name) ?? (/^[A-Z]/.test(name) && autoloadClass(name, frame)))
        : undefined;
    return globalValue || resolveExternalValue(state, name, getCodeSite(frame, node));
  }

  /** The key `*` assigns every member of `value`. */
  function writeMembers(bindings: Bindings, key: string, value: AbstractValue): void {
    if (key !== '*') writeBinding(state, bindings, key, value);
    else for (const [name, member] of value.members?.map ?? []) writeBinding(state, bindings, name, widenValue(member));
  }

  function bindName(name: string, value: AbstractValue, frame: StackFrame, isDeclaration: boolean): void {
    const scope = (!isDeclaration && findDeclaringScope(name, frame)) || frame.scope;
    // PHP's functions, classes and constants are global wherever they are declared.
    if (frame.unit.language === 'php' && !name.startsWith('$')) writeBinding(state, state.context.globals, name, value);
    // A callback that assigns a variable of an enclosing function may run at any time, or never.
    else writeMembers(scope, name, scope === frame.scope ? value : widenValue(value));
  }

  /** Evaluates the object of an assignment to a member. In PHP, that creates an array if there is none. */
  function evaluateAssignedObject({ object: node }: NodeOfKind<'member'>, frame: StackFrame): AbstractValue {
    const object = evaluate(node, frame);
    const isUndefined = frame.unit.language === 'php' && !object.members && !object.taints && !object.producedBy;
    if (!isUndefined || /^\$_[A-Z]/.test(object.path ?? '')) return object;
    const array = createListValue(state, []);
    // The variable may also hold an array from code that was not analysed.
    if (array.members) array.members.isApproximate = true;
    bindTarget(node, array, frame, true);
    return array;
  }

  function bindMember(target: NodeOfKind<'member'>, value: AbstractValue, frame: StackFrame): void {
    const key = typeof target.key === 'string' ? target.key : getContainerKey(evaluate(target.key, frame));
    const object = evaluateAssignedObject(target, frame);
    // PHP's `$list[] = …` appends.
    if (target.key === EMPTY_NODE && object.isList && isPlainContainer(object)) {
      spliceList(state, object, object.members.map.size, 0, [value]);
    } else if (object.members) {
      if (key === undefined) object.members.isApproximate = true;
      writeMembers(object.members, key ?? `${target.start}`, value);
    } else if (object.path && key !== undefined) {
      const path = `${object.path}.${key}`;
      const { map } = state.context.externalStore;
      // A path that does not overwrite the input keeps it.
      if (object.isRawInput && !map.has(path)) map.set(path, objects.evaluateMember(object, key, target, frame));
      writeStoredValue(state, path, value);
    }
  }

  function bindTarget(target: IrNode, value: AbstractValue, frame: StackFrame, isDeclaration: boolean): void {
    if (target.kind === 'name') bindName(target.name, value, frame, isDeclaration);
    else if (target.kind === 'member') bindMember(target, value, frame);
    else if (target.kind === 'record') {
      // A pattern may have a default for the member, which the IR does not keep.
      for (const [key, innerTarget] of target.entries)
        bindTarget(
          innerTarget,
          key === null ? value : widenValue(objects.evaluateMember(value, key, innerTarget, frame)),
          frame,
          isDeclaration,
        );
    } else if (target.kind === 'list') {
      for (const [index, innerTarget] of target.items.entries())
        bindTarget(
          innerTarget,
          objects.evaluateMember(value, value.isList ? String(index) : undefined, innerTarget, frame),
          frame,
          isDeclaration,
        );
    }
  }

  return { resolveName, bindTarget };
}
