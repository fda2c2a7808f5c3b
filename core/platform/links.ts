import type { WorkspaceRef } from '../../contracts/rest/workspaces.ts';
import type { Core } from './core.ts';

export const ISSUE_PREFIX = 'VULN-';
export const formatIssueLabel = (number: number) => `${ISSUE_PREFIX}${number}`;
export const formatPentestLabel = (number: number) => `PEN-${number}`;

/** An absolute link to a page of the console, such as `issues/VULN-3`. */
export const buildConsoleUrl = ({ config }: Core, workspace: WorkspaceRef, page: string) =>
  `${config.publicUrl}/w/${workspace.slug}/${page}`;
