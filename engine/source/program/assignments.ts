// Which variables a piece of code assigns. The results are cached, since the interpreter asks on every evaluation.
import { createBlockNode, EMPTY_NODE, type IrNode } from '../syntax/ir.ts';
import { listTargetNames, walkNodes } from '../syntax/traversal.ts';
import type { SourceUnit } from './program.ts';

const listAssignments = (node: IrNode) => walkNodes(node).filter((descendant) => descendant.kind === 'assign');

const assignedNamesByNode = new WeakMap<IrNode, Set<string>>();

/** Returns the variables that the code in `node` assigns, or whose members it assigns. */
export const getAssignedNames = (node: IrNode) =>
  assignedNamesByNode.getOrInsertComputed(
    node,
    () => new Set(listAssignments(node).flatMap(({ target }) => listTargetNames(target))),
  );

const carriedNamesByBody = new WeakMap<IrNode, string[]>();

/** Returns the variables that a loop's `body` reads before it assigns them. */
export const getLoopCarriedNames = (body: IrNode) =>
  carriedNamesByBody.getOrInsertComputed(body, () => {
    const assignments = listAssignments(body).toArray();
    const targets = new Set(assignments.map(({ target }) => target));
    const reads = walkNodes(body)
      .filter((node) => node.kind === 'name')
      .filter((node) => !targets.has(node));
    const readsByName = Map.groupBy(reads, ({ name }) => name);
    const carried = assignments.flatMap(({ target, start }) =>
      target.kind === 'name' && readsByName.get(target.name)?.some((read) => read.start < start) ? target.name : [],
    );
    return [...new Set(carried)];
  });

const reassignedNamesByUnit = new WeakMap<SourceUnit, Set<string>>();

/** Whether any code in `unit` may give the variable `name` a second value. */
export function isReassigned(unit: SourceUnit, name: string): boolean {
  const findReassignedNames = () => {
    const [assigned, reassigned] = [new Set<string>(), new Set<string>()];
    for (const { target, isDeclaration } of listAssignments(createBlockNode(EMPTY_NODE, unit.body))) {
      for (const targetName of listTargetNames(target)) {
        // Only JavaScript distinguishes a declaration from an assignment.
        if (unit.language === 'javascript' ? !isDeclaration : assigned.has(targetName)) reassigned.add(targetName);
        assigned.add(targetName);
      }
    }
    return reassigned;
  };
  return reassignedNamesByUnit.getOrInsertComputed(unit, findReassignedNames).has(name);
}
