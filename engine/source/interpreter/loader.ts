import { joinRepositoryPath } from '../program/modules.ts';
import { getDirectoryName, type SourceUnit } from '../program/program.ts';
import type { IrNode } from '../syntax/ir.ts';
import { evaluateBranches } from './branches.ts';
import { findIncludeCandidates } from './includes.ts';
import { checkSinks } from './sinks.ts';
import {
  createBindings,
  createExecutionContext,
  createLexicalScope,
  type Evaluate,
  getCodeSite,
  type InterpreterState,
  type StackFrame,
  StepLimitError,
  writeBinding,
} from './state.ts';
import { type AbstractValue, getConstant, getOwnMember, type LexicalScope, UNKNOWN } from './values.ts';

const MAX_IMPORT_DEPTH = 60;
/**
 * The step limit: `base` suffices for any handler, and `perCharacter` scales it for a file's top level. The files that
 * an input selects for a PHP include can raise it to `maxForIncludes`.
 */
const STEP_LIMIT = { base: 300_000, perCharacter: 20, maxForIncludes: 2_000_000 };

/** Runs `callback` in a new execution context. If it exceeds the step limit, the unit is added to `incompleteFiles`. */
export function evaluateIsolated(state: InterpreterState, unit: SourceUnit, callback: () => void) {
  const outerContext = state.context;
  const context = createExecutionContext(
    state.clock,
    outerContext.depth + 1,
    STEP_LIMIT.base + unit.text.length * STEP_LIMIT.perCharacter,
  );
  state.context = context;
  try {
    callback();
  } catch (error) {
    if (!(error instanceof StepLimitError) && (error as Error).name !== 'RangeError') throw error;
    state.incompleteFiles.add(unit.path);
  } finally {
    state.context = outerContext;
  }
  return context.trace;
}

/** Evaluates imports and includes. */
export function createModuleLoader(state: InterpreterState, evaluate: Evaluate) {
  const { program, resolver, modules } = state;

  function evaluateTopLevel(unit: SourceUnit, scope: LexicalScope, body = unit.body): StackFrame {
    const frame: StackFrame = { unit, scope, symbol: '', hasExited: false };
    // Declarations after a conditional top-level exit must still be evaluated.
    for (const statement of body) evaluate(statement, Object.assign(frame, { hasExited: false }));
    return frame;
  }

  /** Go declares in any order and across files: imports, types and functions come first, then methods, then values. */
  function loadGoPackage(module: string, members: LexicalScope): void {
    const getStage = (statement: IrNode) => {
      if (statement.kind !== 'assign') return 3;
      if (statement.value.kind === 'import') return 0;
      return statement.target.kind === 'member'
        ? 2
        : statement.value.kind === 'class' || statement.value.kind === 'function'
          ? 1
          : 3;
    };
    for (const stage of [0, 1, 2, 3]) {
      for (const unit of resolver.getGoPackageUnits(module)) {
        evaluateIsolated(state, unit, () =>
          evaluateTopLevel(
            unit,
            members,
            unit.body.filter((statement) => getStage(statement) === stage),
          ),
        );
      }
    }
  }

  function loadModule(path: string): AbstractValue {
    const cached = modules.get(path);
    if (cached) return cached;
    if (state.context.depth > MAX_IMPORT_DEPTH) return UNKNOWN;
    const unit = program.units.get(path);
    const scope = createLexicalScope(state);
    const value: AbstractValue = {
      module: path,
      members: unit?.language === 'javascript' ? createBindings(state) : scope,
    };
    modules.set(path, value);
    if (!unit) loadGoPackage(path, scope);
    else if (unit.language !== 'javascript') evaluateIsolated(state, unit, () => evaluateTopLevel(unit, scope));
    else {
      const moduleMembers = createBindings(state, [['exports', value]]);
      scope.map.set('exports', value).set('module', { members: moduleMembers });
      scope.map.set('__dirname', { text: `/${getDirectoryName(path)}` });
      evaluateIsolated(state, unit, () => evaluateTopLevel(unit, scope));
      modules.set(path, moduleMembers.map.get('exports') ?? value);
    }
    return modules.get(path) ?? value;
  }

  function evaluateImport(from: AbstractValue, { unit }: Pick<StackFrame, 'unit'>): AbstractValue {
    const specifier = getConstant(from);
    if (specifier === undefined) return UNKNOWN;
    const path = resolver.resolveImport(unit, specifier);
    return path === undefined ? { path: specifier.replace(/^node:/, '') } : loadModule(path);
  }

  function loadSubmodule(module: string, name: string): AbstractValue | undefined {
    const isPackage = module.endsWith('/') || module.endsWith('__init__.py');
    const path = isPackage ? resolver.findPythonModule(joinRepositoryPath(getDirectoryName(module), name)) : undefined;
    return path === undefined ? undefined : loadModule(path);
  }

  function recordInclude(from: SourceUnit, { path }: SourceUnit): void {
    state.includes.set(from.path, (state.includes.get(from.path) ?? new Set()).add(path));
    state.context.trace.files.add(path);
  }

  /** PHP runs an included file in the scope of the line that includes it. */
  function evaluateIncludedFile(unit: SourceUnit, frame: StackFrame, isUnprefixed = false): AbstractValue {
    const { stack, trace } = state.context;
    if (isUnprefixed) trace.files.add(unit.path);
    else recordInclude(frame.unit, unit);
    if (stack.includes(unit)) return UNKNOWN;
    stack.push(unit);
    try {
      return evaluateTopLevel(unit, frame.scope).result ?? UNKNOWN;
    } finally {
      stack.pop();
    }
  }

  function evaluateInclude(from: AbstractValue, node: IrNode & { isOnce: boolean }, frame: StackFrame): AbstractValue {
    const { context } = state;
    state.eventCount++;
    checkSinks(state, {
      ...getCodeSite(frame, node),
      callee: { path: 'include' },
      method: 'include',
      args: [from],
      named: new Map(),
    });
    const stackBottom = context.stack[0];
    const directories = [
      ...new Set([stackBottom && 'path' in stackBottom ? stackBottom.path : '', frame.unit.path].map(getDirectoryName)),
    ];
    const candidates = findIncludeCandidates(state, from, directories);
    const [firstCandidate] = candidates;
    if (firstCandidate && candidates.length === 1 && !from.taints) {
      // The marker is a global, so that a branch which is rolled back takes it along with the file's declarations.
      const marker = `included ${firstCandidate.unit.path}`;
      if (node.isOnce && context.globals.map.has(marker)) {
        recordInclude(frame.unit, firstCandidate.unit);
        return UNKNOWN;
      }
      writeBinding(state, context.globals, marker, UNKNOWN);
      return evaluateIncludedFile(firstCandidate.unit, frame);
    }
    if (from.taints && !context.trace.files.isSupersetOf(new Set(candidates.map(({ unit }) => unit.path)))) {
      const addedSteps = candidates.reduce((sum, { unit }) => sum + unit.text.length * STEP_LIMIT.perCharacter, 0);
      context.remainingSteps = Math.max(
        context.remainingSteps,
        Math.min(context.remainingSteps + addedSteps, STEP_LIMIT.maxForIncludes),
      );
    }
    const evaluateCandidates = ([candidate, ...rest]: typeof candidates): AbstractValue => {
      if (!candidate) return UNKNOWN;
      const ifTrue = candidate.when.map((condition) => ({ input: '', safeRuleMask: 0, condition }));
      return evaluateBranches(
        state,
        frame,
        { ifTrue },
        () => evaluateIncludedFile(candidate.unit, frame, candidate.isUnprefixed),
        () => evaluateCandidates(rest),
      );
    };
    return evaluateCandidates(candidates);
  }

  /** Java and PHP load a class from the file of its name. */
  function autoloadClass(name: string, { unit }: StackFrame): AbstractValue | undefined {
    const classUnit = program.units.get(resolver.resolveImport(unit, name) ?? '');
    if (!classUnit) return undefined;
    if (unit.language === 'java') return getOwnMember(loadModule(classUnit.path), name);
    const declaration = classUnit.body.filter(
      (statement) => statement.kind === 'assign' && statement.value.kind === 'class',
    );
    const { globals, stack } = state.context;
    if (stack.includes(classUnit)) return undefined;
    recordInclude(unit, classUnit);
    stack.push(classUnit);
    evaluateTopLevel(classUnit, globals, declaration);
    stack.pop();
    return globals.map.get(name);
  }

  return { loadModule, evaluateImport, loadSubmodule, evaluateInclude, evaluateIncludedFile, autoloadClass };
}
