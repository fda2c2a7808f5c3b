import type { Application } from './application.ts';
import { django } from './django/application.ts';
import { gitea } from './gitea/application.ts';
import { wordpress } from './wordpress/application.ts';

export const APPLICATIONS = [django, wordpress, gitea];

export function getApplication(name: string): Application {
  const application = APPLICATIONS.find((candidate) => candidate.name === name);
  if (application) return application;
  throw new Error(`Unknown application "${name}". Expected one of: ${APPLICATIONS.map((app) => app.name).join(', ')}`);
}
