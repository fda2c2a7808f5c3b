import { configRoutes } from '../../contracts/rest/config.ts';
import { applyConfig } from '../../core/automation/config/apply.ts';
import { implementRoutes } from '../implement-routes.ts';

export const configHandlers = implementRoutes('Config', configRoutes, {
  apply: ({ core, actor, body }) => applyConfig(core, actor, body),
});
